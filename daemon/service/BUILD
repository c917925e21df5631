package(default_visibility = [
    "//daemon:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "service",
    srcs = [
        "connection.cc",
        "control_socket.cc",
        "probes_link.cc",
        "recording.cc",
        "service.cc",
        "trigger_gate.cc",
    ],
    hdrs = [
        "connection.h",
        "control_socket.h",
        "probes_link.h",
        "recording.h",
        "service.h",
        "trigger_gate.h",
    ],
    deps = [
        "//base",
        "//base:countdown",
        "//daemon/output",
        "//transport",
        "//protos:control_proto",
    ],
)

cc_test(
    name = "service_test",
    srcs = ["service_test.cc"],
    deps = [
        ":service",
        "//config",
        "//test:or_throw",
        "//test:queryable_trace",
        "//test:run_loop",
        "//tools/system:gtest_main",
    ],
)
