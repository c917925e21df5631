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
        "//config",
    ],
)
