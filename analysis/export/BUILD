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
        "//analysis/model",
        "//tools/system:protobuf",
        "//tools/system:zlib",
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
        "//analysis/output",
        "//analysis/sql",
        "//tools/system:sqlite",
    ],
)
