# What holds memory at one moment, whatever its age.

cc_library(
    name = "census",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    visibility = ["//probes:__subpackages__"],
    deps = [
        "//base",
        "//base:directory_groups",
        "//base:worker",
        "//probes:data_source",
        "//probes/ftrace",
        "//probes/kernel_view",
        "//probes/procfs",
        "//probes/procfs:sources",
        "//tools/system:libbpf",
    ],
)

cc_test(
    name = "census_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":census",
        "//test:source_fixture",
        "//tools/system:gtest_main",
    ],
)
