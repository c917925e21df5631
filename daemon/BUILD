package(default_visibility = ["//visibility:public"])

cc_library(
    name = "options",
    srcs = ["options.cc"],
    hdrs = ["options.h"],
    deps = [
        "//base",
        "//tools/system:cli11",
    ],
)

cc_library(
    name = "output_files",
    srcs = ["output_files.cc"],
    hdrs = ["output_files.h"],
    deps = ["//base"],
)

cc_library(
    name = "recording_plan",
    srcs = ["recording_plan.cc"],
    hdrs = ["recording_plan.h"],
    deps = [
        ":options",
        "//base",
        "//config",
    ],
)

cc_library(
    name = "client",
    srcs = [
        "recording_client.cc",
        "service_client.cc",
        "summary.cc",
    ],
    hdrs = [
        "recording_client.h",
        "service_client.h",
        "summary.h",
    ],
    deps = [
        ":output_files",
        ":recording_plan",
        "//base",
        "//base:event_loop",
        "//probes/transport",
        "//protos:control_proto",
        "//protos:wire",
        "//tools/system:json",
    ],
)

cc_binary(
    name = "tracerd",
    srcs = [
        "background.cc",
        "background.h",
        "commands.cc",
        "commands.h",
        "control_commands.cc",
        "main.cc",
        "record_command.cc",
        "serve_command.cc",
        "tracefs_commands.cc",
        "workload.cc",
        "workload.h",
    ],
    deps = [
        ":client",
        "//daemon/service",
        "//probes",
        "//probes/ftrace:snapshot_writer",
    ],
)
