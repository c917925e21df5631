package(
    default_testonly = True,
    default_visibility = ["//visibility:public"],
)

exports_files([
    "data/format-1.pftrace",
    "data/kills/removed-cgroup.pftrace",
    "data/writeback-kill.pftrace",
    "shell_helpers.sh",
])

filegroup(
    name = "rescued_ring",
    srcs = glob(["data/ring-1/**"]),
)

filegroup(
    name = "guests_traces",
    srcs = glob(["data/*.pftrace"]),
)

filegroup(
    name = "guests_history",
    srcs = glob(["data/history-1/**"]),
)

cc_library(
    name = "proto_view",
    srcs = ["proto_view.cc"],
    hdrs = ["proto_view.h"],
    data = ["//protos:trace.descriptors"],
    deps = [
        "//base",
        "//tools/system:protobuf",
    ],
)

cc_binary(
    name = "workload",
    srcs = ["workload.cc"],
    deps = ["//base"],
)

cc_binary(
    name = "hog",
    srcs = ["hog.cc"],
)

cc_binary(
    name = "grower",
    srcs = ["grower.cc"],
)

cc_library(
    name = "first_finding",
    testonly = True,
    hdrs = ["first_finding.h"],
    deps = [
        ":queryable_trace",
        "//analysis/report/memory",
    ],
)

cc_binary(
    name = "fuse_server",
    srcs = ["fuse_server.cc"],
    deps = ["//base"],
)

cc_library(
    name = "or_throw",
    hdrs = ["or_throw.h"],
    deps = ["//base"],
)

cc_library(
    name = "queryable_trace",
    srcs = ["queryable_trace.cc"],
    hdrs = ["queryable_trace.h"],
    deps = [
        ":or_throw",
        ":proto_view",
        "//analysis/reader",
        "//analysis/sql",
    ],
)

cc_library(
    name = "shell_fixture",
    srcs = ["shell_fixture.cc"],
    hdrs = ["shell_fixture.h"],
    data = [
        "own_tracefs.sh",
        "shell_helpers.sh",
        "terminal_helpers.sh",
        ":hog",
        ":workload",
        "//analysis:tracerq",
        "//config:presets",
        "//daemon:tracerd",
    ],
    deps = [
        ":or_throw",
        ":queryable_trace",
        "//tools/system:gtest_main",
    ],
)

cc_library(
    name = "page_builder",
    srcs = ["page_builder.cc"],
    hdrs = ["page_builder.h"],
    deps = ["//tools/system:fmt"],
)

cc_library(
    name = "fake_tracefs",
    srcs = ["fake_tracefs.cc"],
    hdrs = ["fake_tracefs.h"],
    deps = [
        ":page_builder",
        "//probes/ftrace/tracefs",
    ],
)

cc_library(
    name = "run_loop",
    hdrs = ["run_loop.h"],
    deps = [
        "//base",
        "//base:event_loop",
    ],
)

cc_library(
    name = "fake_proc",
    srcs = ["fake_proc.cc"],
    hdrs = ["fake_proc.h"],
    deps = [
        ":or_throw",
        "//probes/procfs",
    ],
)

cc_library(
    name = "source_fixture",
    srcs = ["source_fixture.cc"],
    hdrs = ["source_fixture.h"],
    deps = [
        ":fake_proc",
        ":queryable_trace",
        ":run_loop",
        "//probes:data_source",
        "//tools/system:gtest_main",
    ],
)

cc_test(
    name = "replay_test",
    srcs = ["replay_test.cc"],
    data = ["//kernel_formats"],
    deps = [
        ":page_builder",
        ":shell_fixture",
        "//tools/system:gtest_main",
    ],
)

# It needs files that the project does not ship.
cc_test(
    name = "device_formats_test",
    srcs = ["device_formats_test.cc"],
    tags = [
        "local",
        "manual",
    ],
    deps = [
        ":page_builder",
        ":shell_fixture",
        "//formats",
        "//tools/system:gtest_main",
    ],
)

cc_test(
    name = "command_test",
    srcs = [
        "tracerd_command_test.cc",
        "tracerd_recover_test.cc",
        "tracerq_command_test.cc",
        "tracerq_gate_test.cc",
        "tracerq_many_test.cc",
        "tracerq_overlap_test.cc",
        "tracerq_rules_test.cc",
        "tracerq_stacks_test.cc",
        "tracerq_terminal_test.cc",
    ],
    data = glob(["data/*"]) + [
        ":made_fleet",
        ":rescued_ring",
        "//kernel_formats",
        "//test/releases:0.2.0/guest.pftrace",
    ],
    tags = ["local"],
    deps = [
        ":memory_packets",
        ":shell_fixture",
        "//analysis/text",
        "//tools/system:gtest_main",
        "//tools/system:json",
    ],
)

cc_test(
    name = "formats_test",
    srcs = ["tracerq_formats_test.cc"],
    data = [
        "data/kernel-text.txt",
        "//kernel_formats",
    ] + glob(["data/foreign/*"]),
    tags = ["local"],
    deps = [
        ":page_builder",
        ":shell_fixture",
        "//tools/system:gtest_main",
    ],
)

cc_test(
    name = "secrets_test",
    srcs = ["tracerq_secrets_test.cc"],
    tags = ["local"],
    deps = [
        ":memory_packets",
        ":page_builder",
        ":shell_fixture",
        "//tools/system:gtest_main",
        "//tools/system:zlib",
    ],
)

cc_test(
    name = "packed_test",
    srcs = ["tracerq_packed_test.cc"],
    data = ["data/format-1.pftrace"],
    tags = ["local"],
    deps = [
        ":shell_fixture",
        "//tools/system:gtest_main",
    ],
)

cc_library(
    name = "memory_packets",
    hdrs = [
        "memory_packets.h",
        "series_packets.h",
    ],
    deps = ["//base"],
)

cc_binary(
    name = "made_fleet",
    srcs = ["made_fleet.cc"],
    copts = ["-O0"],
    deps = [
        ":memory_packets",
        ":queryable_trace",
    ],
)

cc_library(
    name = "made_machine",
    srcs = ["made_machine.cc"],
    hdrs = ["made_machine.h"],
    copts = ["-O0"],
    deps = [
        ":memory_packets",
        ":queryable_trace",
    ],
)

cc_test(
    name = "account_test",
    srcs = ["account_test.cc"],
    data = ["data/two-writers.pftrace"],
    deps = [
        ":made_machine",
        ":memory_packets",
        ":queryable_trace",
        "//analysis/memory",
        "//tools/system:gtest_main",
    ],
)

cc_test(
    name = "history_test",
    srcs = ["tracerq_history_test.cc"],
    data = glob(["data/**"]),
    tags = ["local"],
    deps = [
        ":history_maker",
        ":shell_fixture",
        "//tools/system:gtest_main",
        "//tools/system:json",
    ],
)

cc_library(
    name = "history_maker",
    hdrs = ["history_maker.h"],
    deps = [
        ":or_throw",
        "//analysis/history",
    ],
)

cc_binary(
    name = "made_history",
    srcs = ["made_history.cc"],
    deps = [":history_maker"],
)
