package(
    default_testonly = True,
    default_visibility = ["//visibility:public"],
)

cc_library(
    name = "proto_view",
    srcs = ["proto_view.cc"],
    hdrs = ["proto_view.h"],
    data = ["//protos:trace.descriptors"],
    deps = [
        "//base",
        "//tools/system:protobuf",
    ],
)
