# Reads the kernel's own structures, with BPF and BTF.

cc_library(
    name = "kernel_view",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//probes:__subpackages__"],
    deps = [
        "//base",
        "//probes/bpf",
        "//probes/bpf:kernel_reads_elf",
        "//probes/procfs",
        "//tools/system:libbpf",
    ],
)
