package(default_visibility = [
    "//analysis:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "model",
    srcs = [
        "event_layout.cc",
        "event_text.cc",
        "focused_replay.cc",
        "focusing.cc",
        "forked_pages.cc",
        "kills.cc",
        "memory_curve.cc",
        "memory_replay.cc",
        "memory_share.cc",
        "process_fate.cc",
        "process_memory.cc",
        "program_memory.cc",
        "region.cc",
        "rise.cc",
        "stats.cc",
        "trace_model.cc",
        "unmapped_shmem.cc",
    ],
    hdrs = [
        "event_layout.h",
        "event_text.h",
        "focus.h",
        "focused_replay.h",
        "focusing.h",
        "forked_pages.h",
        "kills.h",
        "memory_curve.h",
        "memory_replay.h",
        "memory_share.h",
        "process_fate.h",
        "process_memory.h",
        "program_memory.h",
        "region.h",
        "rise.h",
        "stats.h",
        "string_pool.h",
        "symbol_table.h",
        "trace_model.h",
        "unmapped_shmem.h",
    ],
    deps = [
        "//analysis/print",
        "//base",
        "//protos:wire",
    ],
)

cc_test(
    name = "process_model_test",
    srcs = ["process_model_test.cc"],
    deps = [
        "//test:queryable_trace",
        "//tools/system:gtest_main",
    ],
)
