package(default_visibility = [
    "//analysis:__subpackages__",
    "//test:__subpackages__",
])

# What the readers of all file formats share.
cc_library(
    name = "trace_bytes",
    srcs = [
        "archive_reader.cc",
        "archive_reader.h",
        "decompress.cc",
        "file_format.cc",
        "joined_files.cc",
        "trace_bytes.cc",
        "unpack.cc",
    ],
    hdrs = [
        "decompress.h",
        "file_format.h",
        "joined_files.h",
        "limits.h",
        "trace_bytes.h",
        "unpack.h",
    ],
    deps = [
        "//analysis/model",
        "//analysis/reader/text:event_line",
        "//base",
        "//base:text_encoding",
        "//protos:wire",
        "//tools/system:libarchive",
        "//tools/system:zlib",
        "//tools/system:zstd",
    ],
)

cc_library(
    name = "trace_builder",
    srcs = ["trace_builder.cc"],
    hdrs = ["trace_builder.h"],
    deps = [
        ":trace_bytes",
        "//protos:wire",
    ],
)

cc_library(
    name = "reader",
    srcs = [
        "conversion.cc",
        "conversion.h",
        "trace_loader.cc",
    ],
    hdrs = ["trace_loader.h"],
    deps = [
        ":trace_bytes",
        "//analysis/importers",
        "//analysis/model",
        "//analysis/reader/perfetto",
        "//analysis/reader/text",
        "//analysis/reader/trace_dat",
        "//base:text_encoding",
    ],
)

cc_test(
    name = "reader_test",
    srcs = ["reader_test.cc"],
    deps = [
        ":reader",
        "//analysis/reader/perfetto",
        "//test:queryable_trace",
        "//tools/system:gtest_main",
    ],
)
