# A trace's stacks in the formats of other tools.

cc_library(
    name = "export",
    srcs = [
        "pprof.cc",
        "profile.cc",
    ],
    hdrs = [
        "pprof.h",
        "profile.h",
    ],
    visibility = ["//analysis/cli:__pkg__"],
    deps = [
        "//analysis/memory",
        "//analysis/model",
        "//tools/system:protobuf",
        "//tools/system:zlib",
    ],
)

cc_library(
    name = "thread_name_masks",
    srcs = ["thread_name_masks.cc"],
    hdrs = ["thread_name_masks.h"],
    visibility = ["//analysis/export:__subpackages__"],
    deps = [
        "//analysis/model",
        "//base/credentials",
    ],
)

cc_library(
    name = "tables",
    srcs = [
        "table_export.cc",
        "table_store.cc",
    ],
    hdrs = [
        "table_export.h",
        "table_store.h",
    ],
    visibility = ["//analysis/cli:__pkg__"],
    deps = [
        ":thread_name_masks",
        "//analysis/output",
        "//analysis/sql",
        "//tools/system:sqlite",
    ],
)
