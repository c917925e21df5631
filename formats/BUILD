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
    name = "futex_waits",
    hdrs = ["futex_waits.h"],
)

cc_library(
    name = "lmkd_marker",
    srcs = ["lmkd_marker.cc"],
    hdrs = ["lmkd_marker.h"],
    deps = ["//base"],
)

cc_library(
    name = "ring_page",
    srcs = ["ring_page.cc"],
    hdrs = ["ring_page.h"],
    deps = [
        ":formats",
        "//protos:wire",
    ],
)

cc_test(
    name = "ring_page_test",
    srcs = ["ring_page_test.cc"],
    deps = [
        ":ring_page",
        "//test:page_builder",
        "//tools/system:gtest_main",
    ],
)

cc_test(
    name = "event_format_test",
    srcs = ["event_format_test.cc"],
    deps = [
        ":formats",
        "//tools/system:gtest_main",
    ],
)
