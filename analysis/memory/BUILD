# The account. It does no I/O, and knows neither SQL nor the words of a report.

package(default_visibility = [
    "//analysis:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "memory",
    srcs = glob(
        ["**/*.cc"],
        exclude = ["**/*_test.cc"],
    ),
    hdrs = glob(["**/*.h"]),
    deps = [
        "//analysis/model",
        "//base",
        "//base:directory_groups",
    ],
)

cc_test(
    name = "processes_test",
    srcs = ["processes_test.cc"],
    deps = [
        ":memory",
        "//test:queryable_trace",
        "//tools/system:gtest_main",
    ],
)
