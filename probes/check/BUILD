cc_library(
    name = "check",
    srcs = ["features.cc"],
    hdrs = ["features.h"],
    visibility = ["//daemon:__subpackages__"],
    deps = [
        "//base",
        "//probes/bpf:last_sizes",
        "//probes/bpf:rss_steps",
        "//probes/calls",
        "//probes/census",
        "//probes/ftrace/tracefs",
        "//probes/kernel_view",
        "//probes/memory",
        "//probes/procfs",
        "//probes/stacks",
    ],
)
