package(default_visibility = [
    "//daemon/cli:__pkg__",
    "//probes:__subpackages__",
])

cc_library(
    name = "atrace",
    srcs = ["atrace.cc"],
    hdrs = ["atrace.h"],
    deps = [
        "//base",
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
    ],
)
