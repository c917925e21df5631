cc_library(
    name = "base",
    srcs = [
        "clock.cc",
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
    deps = [
        "//tools/precompiled",
        "//tools/system:fmt",
    ],
)

cc_library(
    name = "directory_groups",
    srcs = ["directory_groups.cc"],
    hdrs = ["directory_groups.h"],
    visibility = ["//visibility:public"],
    deps = ["//tools/precompiled"],
)

cc_library(
    name = "android",
    srcs = ["android.cc"],
    hdrs = ["android.h"],
    visibility = ["//visibility:public"],
    deps = [":base"],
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
    deps = [
        "//tools/precompiled",
        "//tools/system:libevent",
    ],
)

cc_library(
    name = "worker",
    srcs = ["worker.cc"],
    hdrs = [
        "lifetime.h",
        "worker.h",
    ],
    linkopts = ["-pthread"],
    visibility = ["//visibility:public"],
    deps = [
        ":base",
        ":event_loop",
    ],
)

cc_test(
    name = "event_loop_test",
    size = "small",
    srcs = ["event_loop_test.cc"],
    deps = [
        ":event_loop",
        "//tools/system:gtest_main",
    ],
)

cc_test(
    name = "worker_test",
    srcs = ["worker_test.cc"],
    deps = [
        ":worker",
        "//test:run_loop",
        "//tools/system:gtest_main",
    ],
)

cc_library(
    name = "countdown",
    hdrs = ["countdown.h"],
    visibility = ["//visibility:public"],
    deps = [":event_loop"],
)

cc_library(
    name = "memory_protection",
    srcs = ["memory_protection.cc"],
    hdrs = ["memory_protection.h"],
    visibility = ["//visibility:public"],
    deps = [":base"],
)

cc_library(
    name = "cgroup_path",
    srcs = ["container_path.cc"],
    hdrs = [
        "cgroup_path.h",
        "container_path.h",
    ],
    visibility = ["//visibility:public"],
    deps = [":base"],
)

cc_library(
    name = "text_encoding",
    srcs = ["text_encoding.cc"],
    hdrs = ["text_encoding.h"],
    visibility = ["//visibility:public"],
    deps = [":base"],
)

cc_test(
    name = "text_encoding_test",
    size = "small",
    srcs = ["text_encoding_test.cc"],
    deps = [
        ":text_encoding",
        "//tools/system:gtest_main",
    ],
)

cc_library(
    name = "typed_time",
    srcs = ["typed_time.cc"],
    hdrs = ["typed_time.h"],
    visibility = ["//visibility:public"],
    deps = [":base"],
)

cc_test(
    name = "typed_time_test",
    srcs = ["typed_time_test.cc"],
    deps = [
        ":typed_time",
        "//tools/system:gtest_main",
    ],
)

cc_library(
    name = "dates",
    srcs = ["dates.cc"],
    hdrs = ["dates.h"],
    visibility = ["//visibility:public"],
    deps = [":base"],
)

cc_library(
    name = "file_sync",
    srcs = ["file_sync.cc"],
    hdrs = ["file_sync.h"],
    visibility = ["//visibility:public"],
    deps = [":base"],
)
