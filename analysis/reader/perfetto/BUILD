package(default_visibility = ["//analysis:__subpackages__"])

cc_library(
    name = "perfetto",
    srcs = [
        "bundle_decoder.cc",
        "bundle_queue.cc",
        "event_catalog.cc",
        "event_merger.cc",
        "file_parts.cc",
        "packet_walk.cc",
        "repeat_filter.cc",
        "skipped_packets.cc",
        "trace_facts.cc",
        "trace_index.cc",
    ],
    hdrs = [
        "bundle_decoder.h",
        "bundle_queue.h",
        "event_catalog.h",
        "event_merger.h",
        "file_parts.h",
        "packet_walk.h",
        "repeat_filter.h",
        "skipped_packets.h",
        "trace_facts.h",
        "trace_index.h",
    ],
    linkopts = ["-pthread"],
    deps = [
        "//analysis/importers",
        "//analysis/model",
        "//analysis/reader:trace_bytes",
        "//protos:numbered_events",
    ],
)

cc_test(
    name = "file_parts_test",
    srcs = ["file_parts_test.cc"],
    deps = [
        "//test:queryable_trace",
        "//tools/system:gtest_main",
    ],
)
