cc_library(
    name = "base",
    srcs = [
        "files.cc",
        "process.cc",
        "status.cc",
        "strings.cc",
    ],
    hdrs = [
        "clock.h",
        "files.h",
        "mapping.h",
        "process.h",
        "status.h",
        "strings.h",
        "unique_fd.h",
        "version.h",
    ],
    visibility = ["//visibility:public"],
    deps = ["//tools/system:fmt"],
)

cc_test(
    name = "base_test",
    size = "small",
    srcs = ["base_test.cc"],
    deps = [
        ":base",
        "//tools/system:gtest_main",
    ],
)

cc_library(
    name = "event_loop",
    srcs = ["event_loop.cc"],
    hdrs = ["event_loop.h"],
    visibility = ["//visibility:public"],
    deps = ["//tools/system:libevent"],
)
