package(default_visibility = [
    "//analysis:__subpackages__",
    "//test:__subpackages__",
])

# What the readers of all file formats share.
cc_library(
    name = "trace_bytes",
    srcs = [
        "decompress.cc",
        "trace_bytes.cc",
    ],
    hdrs = [
        "decompress.h",
        "limits.h",
        "trace_bytes.h",
    ],
    deps = [
        "//analysis/model",
        "//base",
        "//tools/system:zlib",
        "//tools/system:zstd",
    ],
)

cc_library(
    name = "reader",
    srcs = ["trace_loader.cc"],
    hdrs = ["trace_loader.h"],
    deps = [
        ":trace_bytes",
        "//analysis/importers",
        "//analysis/model",
        "//analysis/reader/perfetto",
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
