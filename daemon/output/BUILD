package(default_visibility = ["//daemon:__subpackages__"])

cc_library(
    name = "output",
    srcs = [
        "compressor.cc",
        "packet_store.cc",
        "recording_output.cc",
        "trace_writer.cc",
    ],
    hdrs = [
        "compressor.h",
        "packet_store.h",
        "recording_output.h",
        "trace_writer.h",
    ],
    deps = [
        "//base",
        "//base:event_loop",
        "//config",
        "//transport",
        "//protos:wire",
        "//tools/system:zlib",
        "//tools/system:zstd",
    ],
)
