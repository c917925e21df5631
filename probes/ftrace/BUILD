package(default_visibility = [
    "//daemon:__subpackages__",
    "//probes:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "event_format",
    srcs = [
        "event_format.cc",
        "print_call.cc",
    ],
    hdrs = [
        "event_format.h",
        "print_call.h",
    ],
    visibility = ["//visibility:public"],
    deps = ["//base"],
)

cc_test(
    name = "event_format_test",
    size = "small",
    srcs = ["event_format_test.cc"],
    deps = [
        ":event_format",
        "//tools/system:gtest_main",
    ],
)

cc_library(
    name = "control",
    srcs = [
        "event_selection.cc",
        "instance.cc",
        "kernel_changes.cc",
        "muxer.cc",
        "tracefs.cc",
    ],
    hdrs = [
        "event_selection.h",
        "instance.h",
        "kernel_changes.h",
        "muxer.h",
        "tracefs.h",
    ],
    deps = [
        "//base",
        "//config",
        "//probes/procfs:proc_files",
        "//protos:syscalls",
    ],
)

cc_library(
    name = "rings",
    srcs = [
        "ring_page.cc",
        "ring_reader.cc",
        "ring_set.cc",
    ],
    hdrs = [
        "ring_page.h",
        "ring_reader.h",
        "ring_set.h",
    ],
    deps = [
        ":control",
        ":event_format",
        "//base",
        "//base:event_loop",
        "//protos:wire",
    ],
)

cc_library(
    name = "transcoder",
    srcs = [
        "compact_sched.cc",
        "event_encoder.cc",
        "event_plan.cc",
        "event_stencil.cc",
        "kernel_symbols.cc",
        "symbol_interner.cc",
        "transcoder.cc",
    ],
    hdrs = [
        "compact_sched.h",
        "event_encoder.h",
        "event_plan.h",
        "event_stencil.h",
        "kernel_symbols.h",
        "symbol_interner.h",
        "transcoder.h",
    ],
    deps = [
        ":control",
        ":event_format",
        ":rings",
        "//base",
        "//probes/transport",
        "//protos:numbered_events",
        "//protos:wire",
    ],
)

cc_library(
    name = "source",
    srcs = [
        "ftrace_source.cc",
        "record_tests.cc",
        "ring_hub.cc",
        "subscription.cc",
    ],
    hdrs = [
        "ftrace_source.h",
        "record_tests.h",
        "ring_hub.h",
        "subscription.h",
    ],
    deps = [
        ":control",
        ":rings",
        ":transcoder",
        "//base",
        "//config",
    ],
)

cc_library(
    name = "snapshot_writer",
    srcs = ["snapshot_writer.cc"],
    hdrs = ["snapshot_writer.h"],
    deps = [
        ":control",
        ":rings",
        "//base",
        "//probes/procfs",
    ],
)

cc_test(
    name = "ring_page_test",
    srcs = ["ring_page_test.cc"],
    deps = [
        ":rings",
        "//test:page_builder",
        "//tools/system:gtest_main",
    ],
)

cc_test(
    name = "muxer_test",
    srcs = ["muxer_test.cc"],
    deps = [
        ":control",
        "//test:fake_tracefs",
        "//test:or_throw",
        "//tools/system:gtest_main",
    ],
)

cc_test(
    name = "event_encoder_test",
    srcs = ["event_encoder_test.cc"],
    deps = [
        ":transcoder",
        "//test:fake_tracefs",
        "//test:or_throw",
        "//tools/system:gtest_main",
    ],
)
