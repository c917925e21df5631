load("//tools/bazel:defs.bzl", "cc_proto", "embedded_text")

package(default_visibility = ["//visibility:public"])

genrule(
    name = "ftrace_event_proto",
    srcs = [
        "ftrace_event_proto.awk",
        "numbered_events.txt",
    ],
    outs = ["ftrace_event.proto"],
    cmd = "awk -f $(location ftrace_event_proto.awk) $(location numbered_events.txt) >$@",
)

# For the test that holds them to those of each release.
filegroup(
    name = "schemas",
    srcs = glob(["*.proto"]),
)

genrule(
    name = "trace_descriptors",
    srcs = glob(
        ["*.proto"],
        exclude = [
            "control.proto",
            "persistent_ring.proto",
            "unwinder.proto",
        ],
    ) + ["ftrace_event.proto"],
    outs = ["trace.descriptors"],
    cmd = "protoc -I. -I$(GENDIR) --include_imports --descriptor_set_out=$@ protos/trace.proto",
)

cc_binary(
    name = "field_numbers_generator",
    srcs = ["field_numbers_generator.cc"],
    linkopts = ["-lprotobuf"],
)

genrule(
    name = "field_numbers",
    srcs = ["trace.descriptors"],
    outs = ["field_numbers.h"],
    cmd = "$(location :field_numbers_generator) <$< >$@",
    tools = [":field_numbers_generator"],
)

# Trace packets are written and read with these, not with message classes.
cc_library(
    name = "wire",
    srcs = ["wire_writer.cc"],
    hdrs = [
        "field_numbers.h",
        "loss_tally.h",
        "message_view.h",
        "trace_format.h",
        "varint.h",
        "wire_reader.h",
        "wire_writer.h",
    ],
)

embedded_text(
    name = "numbered_events_text",
    src = "numbered_events.txt",
    symbol = "kNumberedEventsText",
)

cc_library(
    name = "numbered_events",
    srcs = ["numbered_events.cc"],
    hdrs = ["numbered_events.h"],
    deps = [
        ":numbered_events_text",
        "//base",
    ],
)

cc_proto(
    name = "system_counters_proto",
    src = "system_counters.proto",
)

cc_library(
    name = "counter_names",
    srcs = ["counter_names.cc"],
    hdrs = ["counter_names.h"],
    deps = [
        ":system_counters_proto",
        "//base",
    ],
)

cc_proto(
    name = "perf_config_proto",
    src = "perf_config.proto",
)

cc_proto(
    name = "data_source_config_proto",
    src = "data_source_config.proto",
    imports = [
        "perf_config.proto",
        "system_counters.proto",
    ],
    deps = [
        ":perf_config_proto",
        ":system_counters_proto",
    ],
)

cc_proto(
    name = "trace_config_proto",
    src = "trace_config.proto",
    imports = [
        "data_source_config.proto",
        "perf_config.proto",
        "system_counters.proto",
    ],
    deps = [":data_source_config_proto"],
)

cc_proto(
    name = "control_proto",
    src = "control.proto",
)

cc_proto(
    name = "persistent_ring_proto",
    src = "persistent_ring.proto",
)

cc_proto(
    name = "unwinder_proto",
    src = "unwinder.proto",
)

embedded_text(
    name = "syscalls_text",
    src = "syscalls.txt",
    symbol = "kSyscallsText",
)

cc_library(
    name = "syscalls",
    srcs = ["syscalls.cc"],
    hdrs = ["syscalls.h"],
    deps = [
        ":syscalls_text",
        "//base",
    ],
)

# What clang-tidy needs before it can read the sources.
filegroup(
    name = "generated_headers",
    srcs = [
        "control.pb.h",
        "data_source_config.pb.h",
        "field_numbers.h",
        "perf_config.pb.h",
        "persistent_ring.pb.h",
        "system_counters.pb.h",
        "trace_config.pb.h",
        "unwinder.pb.h",
    ],
)

cc_test(
    name = "protos_test",
    size = "small",
    srcs = ["protos_test.cc"],
    deps = [
        ":numbered_events",
        ":wire",
        "//test:proto_view",
        "//tools/system:gtest_main",
    ],
)

cc_library(
    name = "runtimes",
    srcs = ["runtimes.cc"],
    hdrs = ["runtimes.h"],
    visibility = ["//visibility:public"],
    deps = ["//base"],
)
