load("//tools/bazel:defs.bzl", "embedded_bpf")

package(default_testonly = True)

embedded_bpf(
    name = "empty_probe_elf",
    src = "empty_probe.bpf.c",
    hdrs = [
        "//probes/bpf:common.bpf.h",
        "//probes/bpf:messages.h",
    ],
    symbol = "kEmptyProbeElf",
)

cc_binary(
    name = "floor",
    srcs = ["floor.cc"],
    deps = [
        "//probes/ftrace/ring",
        "//test:or_throw",
    ],
)

cc_binary(
    name = "repeat_file",
    srcs = ["repeat_file.cc"],
    deps = [
        "//protos:wire",
        "//test:or_throw",
        "//tools/system:zstd",
    ],
)

cc_binary(
    name = "bench",
    srcs = [
        "child.cc",
        "child.h",
        "heap_cost.cc",
        "heap_cost.h",
        "main.cc",
        "present.cc",
        "present.h",
        "many_files.cc",
        "many_files.h",
        "queries.cc",
        "queries.h",
        "ratios.cc",
        "ratios.h",
        "recorders.cc",
        "recorders.h",
        "running_recorder.cc",
        "running_recorder.h",
        "server_load.cc",
        "server_load.h",
        "whole_cost.cc",
        "whole_cost.h",
    ],
    copts = ["-O0"],
    deps = [
        ":empty_probe_elf",
        "//base",
        "//elf:function_exits",
        "//formats",
        "//probes/bpf",
        "//test:or_throw",
        "//tools/system:benchmark",
        "//tools/system:cli11",
    ],
)

cc_binary(
    name = "made_server",
    srcs = ["made_server.cc"],
)
