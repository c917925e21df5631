filegroup(
    name = "kernel_formats",
    srcs = glob(["*/**"]),
    visibility = ["//visibility:public"],
)
