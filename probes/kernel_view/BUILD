# Reads the kernel's own structures, with BPF and BTF.

package(default_visibility = ["//probes:__subpackages__"])

cc_library(
    name = "layout",
    srcs = [
        "kernel_layout.cc",
        "kernel_types.cc",
    ],
    hdrs = [
        "kernel_layout.h",
        "kernel_types.h",
    ],
    deps = [
        "//base",
        "//tools/system:libbpf",
    ],
)

cc_library(
    name = "kernel_view",
    srcs = [
        "kernel_names.cc",
        "kernel_tasks.cc",
        "kernel_view.cc",
        "page_structs.cc",
    ],
    hdrs = [
        "kernel_names.h",
        "kernel_tasks.h",
        "kernel_view.h",
        "page_structs.h",
    ],
    deps = [
        ":layout",
        "//base",
        "//probes/bpf",
        "//probes/bpf:kernel_names_elf",
        "//probes/bpf:kernel_reads_elf",
        "//probes/procfs",
        "//probes/symbols",
        "//protos:wire",
    ],
)
