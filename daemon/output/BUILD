package(default_visibility = ["//daemon:__subpackages__"])

cc_library(
    name = "output",
    srcs = [
        "compressor.cc",
        "file_series.cc",
        "recording_output.cc",
        "ring_journal.cc",
        "service_packets.cc",
        "trace_buffer.cc",
        "trace_state.cc",
        "trace_writer.cc",
    ],
    hdrs = [
        "compressor.h",
        "file_series.h",
        "heap_reserve.h",
        "record_destination.h",
        "recording_output.h",
        "ring_journal.h",
        "service_packets.h",
        "trace_buffer.h",
        "trace_state.h",
        "trace_writer.h",
    ],
    deps = [
        "//base",
        "//base:event_loop",
        "//config",
        "//probes/persistent",
        "//protos:wire",
        "//tools/system:zlib",
        "//tools/system:zstd",
        "//transport",
    ],
)

cc_test(
    name = "output_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":output",
        "//test:or_throw",
        "//test:queryable_trace",
        "//test:run_loop",
        "//tools/system:gtest_main",
    ],
)
