package(default_visibility = [
    "//analysis:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "model",
    srcs = [
        "event_layout.cc",
        "event_text.cc",
        "kills.cc",
        "process_memory.cc",
        "region.cc",
        "stats.cc",
        "trace_model.cc",
    ],
    hdrs = [
        "event_layout.h",
        "event_text.h",
        "kills.h",
        "process_memory.h",
        "region.h",
        "stats.h",
        "string_pool.h",
        "symbol_table.h",
        "trace_model.h",
    ],
    deps = [
        "//analysis/print",
        "//base",
        "//protos:wire",
    ],
)
