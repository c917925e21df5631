package(default_visibility = [
    "//analysis:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "importers",
    srcs = glob(["*_importer.cc"]) + [
        "cgroup_tracker.cc",
        "container_names.cc",
        "import_context.cc",
        "needed_fields.cc",
        "page_kinds.cc",
        "pattern_reader.cc",
        "stack_tracker.cc",
        "task_tracker.cc",
        "track_tracker.cc",
    ],
    hdrs = glob(["*.h"]),
    deps = [
        "//analysis/names",
        "//analysis/names:process_namer",
        "//analysis/model",
        "//analysis/rules",
        "//formats:lmkd_marker",
        "//analysis/stalls:blocked_stacks",
        "//base:cgroup_path",
        "//base/credentials",
        "//protos:counter_names",
        "//protos:syscalls",
    ],
)

cc_test(
    name = "importers_test",
    srcs = [
        "importers_test.cc",
        "tracks_test.cc",
    ],
    deps = [
        "//analysis/reader",
        "//analysis/rules",
        "//test:or_throw",
        "//test:proto_view",
        "//test:queryable_trace",
        "//tools/system:gtest_main",
    ],
)
