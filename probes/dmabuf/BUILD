package(default_visibility = ["//probes:__subpackages__"])

cc_library(
    name = "dmabuf",
    srcs = [
        "dmabuf_inventory.cc",
        "dmabuf_ledger.cc",
        "dmabuf_tracker.cc",
    ],
    hdrs = [
        "dmabuf_inventory.h",
        "dmabuf_ledger.h",
        "dmabuf_tracker.h",
    ],
    deps = [
        "//base",
        "//base:worker",
        "//probes:data_source",
        "//probes/ftrace",
        "//probes/kernel_view:layout",
        "//probes/procfs",
    ],
)

cc_test(
    name = "dmabuf_inventory_test",
    srcs = ["dmabuf_inventory_test.cc"],
    deps = [
        ":dmabuf",
        "//test:fake_proc",
        "//tools/system:gtest_main",
    ],
)
