package(default_visibility = ["//visibility:public"])

cc_binary(
    name = "tracerq",
    srcs = ["main.cc"],
    deps = [
        "//analysis/cli",
        "//tools/system:sqlite",
    ],
)
