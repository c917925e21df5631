cc_library(
    name = "perfetto",
    srcs = [
        "bundle_cutter.cc",
        "bundle_cutter.h",
        "copy_field.h",
        "packet_cutter.cc",
        "packet_cutter.h",
        "perfetto_export.cc",
        "present.cc",
        "present.h",
        "selection.cc",
        "selection.h",
    ],
    hdrs = ["perfetto_export.h"],
    visibility = ["//analysis/cli:__pkg__"],
    deps = [
        "//analysis/model",
        "//analysis/reader/perfetto",
        "//base",
        "//protos:wire",
        "//tools/system:zlib",
    ],
)
