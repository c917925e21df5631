package(default_visibility = ["//probes:__subpackages__"])

cc_library(
    name = "calls",
    srcs = [
        "call_records.cc",
        "long_calls.cc",
        "sleepers.cc",
    ],
    hdrs = [
        "call_records.h",
        "long_calls.h",
        "sleepers.h",
    ],
    deps = [
        "//base:worker",
        "//formats:futex_waits",
        "//probes:data_source",
        "//probes/bpf",
        "//probes/bpf:event_feed",
        "//probes/bpf:long_calls_elf",
        "//probes/ftrace",
        "//probes/kernel_view:layout",
        "//probes/procfs",
        "//protos:syscalls",
    ],
)

cc_test(
    name = "sleepers_test",
    srcs = ["sleepers_test.cc"],
    deps = [
        ":calls",
        "//test:source_fixture",
        "//tools/system:gtest_main",
    ],
)
