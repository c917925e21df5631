package(default_visibility = ["//probes:__subpackages__"])

cc_library(
    name = "android",
    srcs = ["device_source.cc"],
    hdrs = ["device_source.h"],
    deps = [
        "//base:android",
        "//probes:data_source",
        "//probes/ftrace",
    ],
)
