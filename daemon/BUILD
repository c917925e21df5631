package(default_visibility = ["//visibility:public"])

cc_binary(
    name = "tracerd",
    srcs = ["main.cc"],
    deps = [
        "//daemon/cli",
        "//daemon/service",
        "//probes",
        "//probes/unwinder:process",
    ],
)
