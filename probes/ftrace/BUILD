package(default_visibility = [
    "//probes:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "ftrace",
    srcs = [
        "ftrace_source.cc",
        "record_conditions.cc",
        "ring_hub.cc",
        "subscription.cc",
    ],
    hdrs = [
        "ftrace_source.h",
        "record_conditions.h",
        "ring_hub.h",
        "subscription.h",
    ],
    deps = [
        "//base",
        "//config",
        "//probes/ftrace/encode",
        "//probes/ftrace/ring",
        "//probes/ftrace/tracefs",
    ],
)
