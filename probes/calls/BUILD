package(default_visibility = ["//probes:__subpackages__"])

cc_library(
    name = "calls",
    srcs = [
        "call_records.cc",
        "long_calls.cc",
    ],
    hdrs = [
        "call_records.h",
        "long_calls.h",
    ],
    deps = [
        "//base:worker",
        "//probes:data_source",
        "//probes/bpf",
        "//probes/bpf:long_calls_elf",
        "//probes/bpf:size_programs",
        "//probes/ftrace",
        "//protos:syscalls",
    ],
)
