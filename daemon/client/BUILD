package(default_visibility = ["//daemon:__subpackages__"])

cc_library(
    name = "client",
    srcs = [
        "file_replacement.cc",
        "numbered_series.cc",
        "output_files.cc",
        "service_client.cc",
        "snapshot_room.cc",
    ],
    hdrs = [
        "file_replacement.h",
        "numbered_series.h",
        "output_files.h",
        "service_client.h",
        "snapshot_room.h",
    ],
    deps = [
        "//base",
        "//base:file_sync",
        "//base:countdown",
        "//base:event_loop",
        "//base:worker",
        "//daemon/service",
        "//probes/procfs",
        "//protos:control_proto",
        "//transport",
    ],
)

cc_test(
    name = "output_files_test",
    srcs = ["output_files_test.cc"],
    deps = [
        ":client",
        "//test:or_throw",
        "//tools/system:gtest_main",
    ],
)

cc_test(
    name = "service_client_test",
    srcs = ["service_client_test.cc"],
    deps = [
        ":client",
        "//test:or_throw",
        "//test:run_loop",
        "//tools/system:gtest_main",
    ],
)
