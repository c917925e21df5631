package(default_testonly = True)

cc_binary(
    name = "floor",
    srcs = ["floor.cc"],
    deps = [
        "//probes/ftrace/ring",
        "//test:or_throw",
    ],
)

cc_binary(
    name = "bench",
    srcs = [
        "child.cc",
        "child.h",
        "main.cc",
        "queries.cc",
        "queries.h",
        "ratios.cc",
        "ratios.h",
        "recorders.cc",
        "recorders.h",
        "running_recorder.cc",
        "running_recorder.h",
        "whole_cost.cc",
        "whole_cost.h",
    ],
    copts = ["-O0"],
    deps = [
        "//base",
        "//formats",
        "//test:or_throw",
        "//tools/system:benchmark",
        "//tools/system:cli11",
    ],
)
