package(default_visibility = ["//probes:__subpackages__"])

cc_library(
    name = "memory",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//base",
        "//base:worker",
        "//probes:data_source",
        "//probes/bpf",
        "//probes/bpf:page_samples_elf",
        "//probes/ftrace",
        "//probes/kernel_view",
        "//probes/procfs",
        "//probes/procfs:sources",
        "//probes/stacks",
    ],
)

cc_test(
    name = "memory_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":memory",
        "//test:source_fixture",
        "//tools/system:gtest_main",
    ],
)
