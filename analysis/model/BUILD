package(default_visibility = [
    "//analysis:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "model",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//analysis/print",
        "//base",
        "//base:cgroup_path",
        "//elf:function_names",
        "//protos:wire",
    ],
)

cc_test(
    name = "model_test",
    size = "small",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":model",
        "//tools/system:gtest_main",
    ],
)
