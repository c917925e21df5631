package(default_visibility = [
    "//daemon:__subpackages__",
    "//probes:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "transport",
    srcs = [
        "channel.cc",
        "packet_sink.cc",
        "shared_ring.cc",
    ],
    hdrs = [
        "channel.h",
        "packet_sink.h",
        "record.h",
        "shared_ring.h",
    ],
    deps = [
        "//base",
        "//base:event_loop",
        "//protos:wire",
    ],
)

cc_test(
    name = "transport_test",
    size = "small",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":transport",
        "//test:or_throw",
        "//tools/system:gtest_main",
    ],
)
