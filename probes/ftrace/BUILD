package(default_visibility = [
    "//probes:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "ftrace",
    srcs = [
        "dump_hub.cc",
        "dump_info.cc",
        "ftrace_source.cc",
        "kernel_hub.cc",
        "kernel_tap.cc",
        "kernel_triggers.cc",
        "record_conditions.cc",
        "ring_hub.cc",
        "subscription.cc",
    ],
    hdrs = [
        "dump_hub.h",
        "dump_info.h",
        "ftrace_source.h",
        "kernel_hub.h",
        "kernel_tap.h",
        "kernel_triggers.h",
        "record_conditions.h",
        "ring_hub.h",
        "subscription.h",
        "tap.h",
    ],
    deps = [
        "//base",
        "//base:worker",
        "//config",
        "//probes:data_source",
        "//probes/atrace",
        "//probes/ftrace/encode",
        "//probes/ftrace/ring",
        "//probes/ftrace/tracefs",
        "//probes/procfs",
        "//probes/symbols",
    ],
)
