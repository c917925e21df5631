package(default_visibility = [
    "//daemon:__subpackages__",
    "//probes:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "data_source",
    srcs = [
        "change_writer.cc",
        "lull.cc",
    ],
    hdrs = [
        "change_writer.h",
        "data_source.h",
        "lull.h",
        "memory_notes.h",
        "own_packet.h",
        "service_link.h",
    ],
    deps = [
        "//base",
        "//base:event_loop",
        "//config",
        "//probes/procfs",
        "//protos:control_proto",
        "//transport",
    ],
)

cc_library(
    name = "probes",
    srcs = [
        "probes_process.cc",
        "recording_probes.cc",
        "sources.cc",
    ],
    hdrs = [
        "probes_process.h",
        "recording_probes.h",
        "source_list.h",
        "sources.h",
    ],
    deps = [
        ":data_source",
        "//base:memory_protection",
        "//probes/android",
        "//probes/atrace",
        "//probes/atrace:source",
        "//probes/bpf:last_sizes",
        "//probes/bpf:rss_steps",
        "//probes/calls",
        "//probes/census",
        "//probes/dmabuf",
        "//probes/ftrace",
        "//probes/memory",
        "//probes/persistent:sources",
        "//probes/procfs:sources",
        "//probes/stacks",
    ],
)

cc_test(
    name = "recording_probes_test",
    srcs = [
        "change_writer_test.cc",
        "lull_test.cc",
        "recording_probes_test.cc",
    ],
    deps = [
        ":probes",
        "//test:source_fixture",
        "//tools/system:gtest_main",
    ],
)
