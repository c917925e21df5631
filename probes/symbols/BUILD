package(default_visibility = [
    "//probes:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "symbols",
    srcs = [
        "kernel_symbols.cc",
        "symbol_interner.cc",
    ],
    hdrs = [
        "kernel_symbols.h",
        "symbol_interner.h",
    ],
    deps = [
        "//base",
        "//probes/ftrace/tracefs",
        "//protos:wire",
    ],
)
