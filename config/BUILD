load("//tools/bazel:defs.bzl", "embedded_text")

package(default_visibility = [
    "//daemon:__subpackages__",
    "//probes:__subpackages__",
    "//test:__subpackages__",
    "//tools:__subpackages__",
])

filegroup(
    name = "presets",
    srcs = glob(["*.pbtxt"]),
)

embedded_text(
    name = "memory_preset",
    src = "mem.pbtxt",
    symbol = "kMemoryPreset",
)

embedded_text(
    name = "history_preset",
    src = "history.pbtxt",
    symbol = "kHistoryPreset",
    visibility = ["//analysis/live:__pkg__"],
)

cc_library(
    name = "config",
    srcs = [
        "categories.cc",
        "config_parser.cc",
        "event_condition.cc",
        "sampler_settings.cc",
        "sampler_settings.h",
        "settings.cc",
        "stall_settings.cc",
        "stall_settings.h",
        "validation.cc",
    ],
    hdrs = [
        "categories.h",
        "config_parser.h",
        "event_condition.h",
        "settings.h",
        "validation.h",
    ],
    deps = [
        "//base",
        "//base:text_encoding",
        "//protos:trace_config_proto",
    ],
)

cc_test(
    name = "config_test",
    srcs = glob(["*_test.cc"]),
    data = [":presets"],
    deps = [
        ":config",
        "//test:or_throw",
        "//tools/system:gtest_main",
    ],
)
