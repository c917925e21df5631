cc_library(
    name = "output",
    srcs = ["output_files.cc"],
    hdrs = ["output_files.h"],
    visibility = ["//analysis:__subpackages__"],
    deps = [
        "//base",
        "//tools/system:sqlite",
    ],
)
