package(default_visibility = ["//probes:__subpackages__"])

cc_library(
    name = "atrace",
    srcs = ["atrace.cc"],
    hdrs = ["atrace.h"],
    deps = [
        "//base",
        "//base:android",
        "//base:worker",
        "//config",
    ],
)

cc_library(
    name = "source",
    srcs = ["atrace_source.cc"],
    hdrs = ["atrace_source.h"],
    deps = [
        ":atrace",
        "//probes:data_source",
        "//probes/ftrace",
        "//probes/ftrace/tracefs",
    ],
)
