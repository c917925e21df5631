# The ring that outlives a crash. ring_store.h says how the parts fit together.

package(default_visibility = [
    "//daemon:__subpackages__",
    "//probes:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "persistent",
    srcs = [
        "boot_arguments.cc",
        "journal_markers.cc",
        "rescued_ring.cc",
        "ring_clock.cc",
        "ring_rescue.cc",
        "ring_store.cc",
        "ring_wear.cc",
    ],
    hdrs = [
        "boot_arguments.h",
        "journal_markers.h",
        "rescued_ring.h",
        "ring_clock.h",
        "ring_rescue.h",
        "ring_store.h",
        "ring_wear.h",
    ],
    deps = [
        "//base",
        "//base:file_sync",
        "//formats:ring_page",
        "//probes/ftrace/tracefs",
        "//probes/procfs",
        "//protos:persistent_ring_proto",
        "//protos:wire",
        "//tools/system:zstd",
    ],
)

cc_library(
    name = "sources",
    srcs = [
        "boot_saver.cc",
        "event_replay.cc",
        "event_replay.h",
        "frozen_source.cc",
        "journal_replay.cc",
        "journal_replay.h",
    ],
    hdrs = [
        "boot_saver.h",
        "frozen_source.h",
    ],
    deps = [
        ":persistent",
        "//base:worker",
        "//probes:data_source",
        "//probes/ftrace",
    ],
)

cc_test(
    name = "persistent_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":persistent",
        "//test:fake_proc",
        "//tools/system:gtest_main",
    ],
)
