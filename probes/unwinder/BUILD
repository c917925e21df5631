# The process that turns copies of stacks into named frames, and the probes' end of it.

package(default_visibility = [
    "//daemon:__pkg__",
    "//probes:__subpackages__",
])

cc_library(
    name = "progress",
    hdrs = ["progress.h"],
)

cc_library(
    name = "link",
    srcs = ["unwinder_link.cc"],
    hdrs = ["unwinder_link.h"],
    deps = [
        ":progress",
        "//base",
        "//protos:runtimes",
        "//protos:unwinder_proto",
        "//transport",
    ],
)

cc_library(
    name = "process",
    srcs = [
        "allocator_functions.cc",
        "frame_walker.cc",
        "heap_regions.cc",
        "jit_names.cc",
        "mapped_files.cc",
        "unwinder.cc",
        "unwinder_process.cc",
    ],
    hdrs = [
        "allocator_functions.h",
        "frame_walker.h",
        "heap_regions.h",
        "jit_names.h",
        "mapped_files.h",
        "unwinder.h",
        "unwinder_process.h",
    ],
    deps = [
        ":progress",
        "//base",
        "//elf",
        "//elf:function_exits",
        "//probes/bpf:messages",
        "//probes/procfs",
        "//protos:runtimes",
        "//protos:unwinder_proto",
    ],
)
