# What `tracerq watch` keeps, and the reading of it.
package(default_visibility = [
    "//analysis:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "history",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//analysis/memory",
        "//analysis/sql",
        "//base",
        "//base:cgroup_path",
        "//base:dates",
        "//tools/system:sqlite",
    ],
)

cc_test(
    name = "history_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":history",
        "//test:history_maker",
        "//tools/system:gtest_main",
    ],
)
