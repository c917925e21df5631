package(default_visibility = ["//analysis/reader:__pkg__"])

cc_library(
    name = "zip",
    srcs = ["zip_reader.cc"],
    hdrs = ["zip_reader.h"],
    deps = [
        "//analysis/reader:trace_bytes",
        "//base",
        "//tools/system:libzip",
    ],
)
