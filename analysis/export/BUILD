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
