package(default_visibility = [
    "//analysis:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "reader",
    srcs = [
        "bundle_decoder.cc",
        "bundle_queue.cc",
        "decompress.cc",
        "event_catalog.cc",
        "event_merger.cc",
        "packet_walk.cc",
        "trace_bytes.cc",
        "trace_facts.cc",
        "trace_index.cc",
        "trace_loader.cc",
    ],
    hdrs = [
        "bundle_decoder.h",
        "bundle_queue.h",
        "decompress.h",
        "event_catalog.h",
        "event_merger.h",
        "limits.h",
        "packet_walk.h",
        "trace_bytes.h",
        "trace_facts.h",
        "trace_index.h",
        "trace_loader.h",
    ],
    linkopts = ["-pthread"],
    deps = [
        "//analysis/importers",
        "//analysis/model",
        "//protos:numbered_events",
        "//tools/system:zlib",
        "//tools/system:zstd",
    ],
)

cc_test(
    name = "reader_test",
    srcs = ["reader_test.cc"],
    deps = [
        ":reader",
        "//test:queryable_trace",
        "//tools/system:gtest_main",
    ],
)
