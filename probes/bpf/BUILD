load("//tools/bazel:defs.bzl", "embedded_bpf")

package(default_visibility = [
    "//probes:__subpackages__",
    "//test/bench:__pkg__",
])

exports_files([
    "common.bpf.h",
    "messages.h",
])

PROGRAM_HEADERS = glob(["*.bpf.h"]) + ["messages.h"]

embedded_bpf(
    name = "rss_steps_elf",
    src = "rss_steps.bpf.c",
    hdrs = PROGRAM_HEADERS,
    symbol = "kRssStepsElf",
)

embedded_bpf(
    name = "page_samples_elf",
    src = "page_samples.bpf.c",
    hdrs = PROGRAM_HEADERS,
    symbol = "kPageSamplesElf",
)

embedded_bpf(
    name = "kernel_reads_elf",
    src = "kernel_reads.bpf.c",
    hdrs = PROGRAM_HEADERS,
    symbol = "kKernelReadsElf",
)

embedded_bpf(
    name = "kernel_names_elf",
    src = "kernel_names.bpf.c",
    hdrs = PROGRAM_HEADERS,
    symbol = "kKernelNamesElf",
)

embedded_bpf(
    name = "last_sizes_elf",
    src = "last_sizes.bpf.c",
    hdrs = PROGRAM_HEADERS,
    symbol = "kLastSizesElf",
)

embedded_bpf(
    name = "heap_elf",
    src = "heap.bpf.c",
    hdrs = PROGRAM_HEADERS,
    symbol = "kHeapElf",
)

embedded_bpf(
    name = "kernel_heap_elf",
    src = "kernel_heap.bpf.c",
    hdrs = PROGRAM_HEADERS,
    symbol = "kKernelHeapElf",
)

embedded_bpf(
    name = "long_calls_elf",
    src = "long_calls.bpf.c",
    hdrs = PROGRAM_HEADERS,
    symbol = "kLongCallsElf",
)

cc_library(
    name = "messages",
    hdrs = ["messages.h"],
)

cc_library(
    name = "bpf",
    srcs = ["bpf_object.cc"],
    hdrs = ["bpf_object.h"],
    deps = [
        ":messages",
        "//base",
        "//probes/kernel_view:layout",
        "//tools/system:libbpf",
    ],
)

cc_library(
    name = "size_programs",
    srcs = ["size_programs.cc"],
    hdrs = ["size_programs.h"],
    deps = [
        ":bpf",
        "//probes:data_source",
        "//tools/system:libbpf",
    ],
)

cc_library(
    name = "event_feed",
    hdrs = ["event_feed.h"],
    deps = [
        ":bpf",
        ":size_programs",
        "//probes:data_source",
        "//probes/ftrace",
    ],
)

cc_library(
    name = "rss_steps",
    srcs = ["rss_steps.cc"],
    hdrs = ["rss_steps.h"],
    deps = [
        ":bpf",
        ":event_feed",
        ":rss_steps_elf",
        ":size_programs",
        "//base:worker",
        "//probes:data_source",
        "//probes/ftrace",
        "//probes/kernel_view:layout",
    ],
)

cc_library(
    name = "last_sizes",
    srcs = ["last_sizes.cc"],
    hdrs = ["last_sizes.h"],
    deps = [
        ":bpf",
        ":last_sizes_elf",
        ":size_programs",
        "//base:worker",
        "//probes:data_source",
        "//probes/ftrace",
        "//probes/procfs:sources",
    ],
)
