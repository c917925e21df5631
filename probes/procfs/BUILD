package(default_visibility = [
    "//probes:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "proc_files",
    srcs = ["proc_files.cc"],
    hdrs = ["proc_files.h"],
    deps = ["//base"],
)

cc_library(
    name = "procfs",
    srcs = [
        "dmabuf_inventory.cc",
        "process_poller.cc",
        "system_counters.cc",
        "system_info.cc",
        "task_names.cc",
    ],
    hdrs = [
        "dmabuf_inventory.h",
        "process_poller.h",
        "system_counters.h",
        "system_info.h",
        "task_names.h",
    ],
    deps = [
        ":proc_files",
        "//base",
        "//base:event_loop",
        "//config",
        "//transport",
        "//protos:counter_names",
        "//protos:wire",
    ],
)
