package(default_visibility = [
    "//daemon:__subpackages__",
    "//probes:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "procfs",
    srcs = [
        "cgroup_tree.cc",
        "container_lookup.cc",
        "fault_counter.cc",
        "hidden_memory.cc",
        "kallsyms.cc",
        "memory_maps.cc",
        "mount_tree.cc",
        "mounts.cc",
        "pid_namespace.cc",
        "procfs.cc",
        "system_info.cc",
        "task_facts.cc",
    ],
    hdrs = [
        "cgroup_tree.h",
        "container_lookup.h",
        "cpu_budget.h",
        "fault_counter.h",
        "hidden_memory.h",
        "kallsyms.h",
        "memory_maps.h",
        "mount_tree.h",
        "mounts.h",
        "pid_namespace.h",
        "procfs.h",
        "system_info.h",
        "task_facts.h",
    ],
    deps = [
        "//base",
        "//base:cgroup_path",
        "//base/credentials",
        "//protos:wire",
        "//tools/system:json",
    ],
)

cc_library(
    name = "sources",
    srcs = [
        "device_counters.cc",
        "device_readings.cc",
        "poll_pace.cc",
        "process_poller.cc",
        "ring_meter.cc",
        "system_counters.cc",
        "system_source.cc",
        "task_events.cc",
        "task_names.cc",
    ],
    hdrs = [
        "device_counters.h",
        "device_readings.h",
        "poll_pace.h",
        "process_poller.h",
        "ring_meter.h",
        "system_counters.h",
        "system_source.h",
        "task_events.h",
        "task_names.h",
    ],
    deps = [
        ":procfs",
        "//base:worker",
        "//probes:data_source",
        "//probes/ftrace",
        "//protos:counter_names",
    ],
)

cc_test(
    name = "procfs_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":sources",
        "//test:source_fixture",
        "//tools/system:gtest_main",
    ],
)
