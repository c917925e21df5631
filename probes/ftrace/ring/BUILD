package(default_visibility = [
    "//probes:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "ring",
    srcs = [
        "ring_page.cc",
        "ring_reader.cc",
        "ring_set.cc",
    ],
    hdrs = [
        "ring_page.h",
        "ring_reader.h",
        "ring_set.h",
    ],
    deps = [
        "//base",
        "//formats",
        "//probes/ftrace/tracefs",
        "//protos:wire",
    ],
)

cc_test(
    name = "ring_page_test",
    srcs = ["ring_page_test.cc"],
    deps = [
        ":ring",
        "//test:page_builder",
        "//tools/system:gtest_main",
    ],
)
