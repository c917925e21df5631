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
        "page_kinds.cc",
        "process_names.cc",
        "stack_tracker.cc",
        "task_tracker.cc",
        "track_tracker.cc",
    ],
    hdrs = glob(["*.h"]),
    deps = [
        "//analysis/model",
        "//analysis/stalls:blocked_stacks",
        "//protos:counter_names",
        "//protos:syscalls",
    ],
)

cc_test(
    name = "importers_test",
    srcs = ["importers_test.cc"],
    deps = [
        "//test:queryable_trace",
        "//tools/system:gtest_main",
    ],
)
