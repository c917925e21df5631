cc_library(
    name = "base",
    srcs = [
        "files.cc",
        "status.cc",
        "strings.cc",
    ],
    hdrs = [
        "clock.h",
        "files.h",
        "status.h",
        "strings.h",
        "unique_fd.h",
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
