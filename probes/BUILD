package(default_visibility = [
    "//daemon:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "probes",
    srcs = [
        "atrace.cc",
        "probes_process.cc",
        "recording_probes.cc",
    ],
    hdrs = [
        "atrace.h",
        "probes_process.h",
        "recording_probes.h",
    ],
    deps = [
        "//base",
        "//config",
        "//probes/dmabuf",
        "//probes/ftrace:source",
        "//probes/procfs",
        "//probes/transport",
        "//protos:control_proto",
    ],
)
