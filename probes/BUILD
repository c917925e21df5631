package(default_visibility = [
    "//daemon:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "probes",
    srcs = [
        "probes_process.cc",
        "recording_probes.cc",
    ],
    hdrs = [
        "probes_process.h",
        "recording_probes.h",
    ],
    deps = [
        "//base",
        "//config",
        "//probes/atrace",
        "//probes/dmabuf",
        "//probes/ftrace",
        "//probes/procfs",
        "//protos:control_proto",
        "//transport",
    ],
)
