package(default_visibility = ["//probes:__subpackages__"])

cc_library(
    name = "stacks",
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
        "//probes/bpf:heap_elf",
        "//probes/bpf:kernel_heap_elf",
        "//probes/ftrace",
        "//probes/procfs",
        "//probes/procfs:sources",
        "//probes/symbols",
        "//probes/unwinder:link",
        "//protos:runtimes",
    ],
)

cc_test(
    name = "stacks_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":stacks",
        "//probes/unwinder:process",
        "//test:fake_tracefs",
        "//test:source_fixture",
        "//tools/system:gtest_main",
    ],
)
