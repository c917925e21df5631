package(default_visibility = [
    "//probes:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "encode",
    srcs = [
        "compact_sched.cc",
        "event_stencil.cc",
        "transcoder.cc",
    ],
    hdrs = [
        "compact_sched.h",
        "event_stencil.h",
        "transcoder.h",
    ],
    deps = [
        "//base",
        "//formats",
        "//formats/encode",
        "//probes/ftrace/ring",
        "//probes/ftrace/tracefs",
        "//probes/symbols",
        "//protos:numbered_events",
        "//protos:wire",
        "//transport",
    ],
)

cc_test(
    name = "event_encoder_test",
    srcs = ["event_encoder_test.cc"],
    deps = [
        ":encode",
        "//test:fake_tracefs",
        "//test:or_throw",
        "//tools/system:gtest_main",
    ],
)
