package(default_visibility = ["//visibility:public"])

cc_library(
    name = "formats",
    srcs = [
        "event_format.cc",
        "packed_arguments.cc",
        "print_call.cc",
    ],
    hdrs = [
        "event_format.h",
        "packed_arguments.h",
        "print_call.h",
    ],
    deps = ["//base"],
)

cc_library(
    name = "lmkd_marker",
    srcs = ["lmkd_marker.cc"],
    hdrs = ["lmkd_marker.h"],
    deps = ["//base"],
)

cc_test(
    name = "event_format_test",
    srcs = ["event_format_test.cc"],
    deps = [
        ":formats",
        "//tools/system:gtest_main",
    ],
)
