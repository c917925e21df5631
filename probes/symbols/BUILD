package(default_visibility = [
    "//probes:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "symbols",
    srcs = [
        "kernel_frames.cc",
        "kernel_symbols.cc",
        "symbol_interner.cc",
    ],
    hdrs = [
        "kernel_frames.h",
        "kernel_symbols.h",
        "symbol_interner.h",
    ],
    deps = [
        "//base",
        "//base:worker",
        "//formats/encode",
        "//probes/ftrace/tracefs",
        "//probes/procfs",
        "//protos:wire",
    ],
)

cc_test(
    name = "symbol_interner_test",
    srcs = ["symbol_interner_test.cc"],
    deps = [
        ":symbols",
        "//test:fake_proc",
        "//test:fake_tracefs",
        "//test:run_loop",
        "//tools/system:gtest_main",
    ],
)
