package(default_visibility = ["//probes:__subpackages__"])

cc_library(
    name = "dmabuf",
    srcs = [
        "dmabuf_ledger.cc",
        "dmabuf_tracker.cc",
        "kernel_layout.cc",
    ],
    hdrs = [
        "dmabuf_ledger.h",
        "dmabuf_tracker.h",
        "kernel_layout.h",
    ],
    deps = [
        "//base",
        "//probes/ftrace",
        "//probes/procfs",
        "//tools/system:libbpf",
    ],
)
