package(default_visibility = [
    "//daemon:__subpackages__",
    "//probes:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "event_format",
    srcs = [
        "event_format.cc",
        "print_call.cc",
    ],
    hdrs = [
        "event_format.h",
        "print_call.h",
    ],
    visibility = ["//visibility:public"],
    deps = ["//base"],
)

cc_test(
    name = "event_format_test",
    size = "small",
    srcs = ["event_format_test.cc"],
    deps = [
        ":event_format",
        "//tools/system:gtest_main",
    ],
)
