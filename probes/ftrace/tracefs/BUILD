package(default_visibility = [
    "//daemon/cli:__pkg__",
    "//probes:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "tracefs",
    srcs = [
        "event_selection.cc",
        "ftrace_group.cc",
        "instance.cc",
        "kernel_changes.cc",
        "muxer.cc",
        "other_tracers.cc",
        "tracefs.cc",
        "undo_log.cc",
    ],
    hdrs = [
        "event_selection.h",
        "ftrace_group.h",
        "instance.h",
        "kernel_changes.h",
        "muxer.h",
        "other_tracers.h",
        "tracefs.h",
        "undo_log.h",
    ],
    deps = [
        "//base",
        "//base:android",
        "//config",
        "//formats",
        "//formats/encode:event_name",
        "//probes/procfs",
        "//protos:syscalls",
        "//protos:wire",
    ],
)

cc_library(
    name = "dump_writer",
    srcs = ["dump_writer.cc"],
    hdrs = ["dump_writer.h"],
    deps = [
        ":tracefs",
        "//base",
        "//probes/procfs",
    ],
)

cc_test(
    name = "tracefs_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":tracefs",
        "//test:fake_tracefs",
        "//test:or_throw",
        "//tools/system:gtest_main",
    ],
)
