package(default_visibility = ["//analysis/reader:__pkg__"])

cc_library(
    name = "trace_dat",
    srcs = [
        "dat_cursor.h",
        "dat_header.cc",
        "dat_header.h",
        "dat_reader.cc",
        "dat_records.cc",
        "dat_records.h",
    ],
    hdrs = ["dat_reader.h"],
    deps = [
        "//analysis/model",
        "//analysis/reader:trace_builder",
        "//analysis/reader:trace_bytes",
        "//base",
        "//formats:ring_page",
        "//formats/encode",
    ],
)
