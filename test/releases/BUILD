package(default_testonly = True)

exports_files(["0.2.0/guest.pftrace"])

cc_library(
    name = "proto_file",
    hdrs = ["proto_file.h"],
    deps = ["//tools/system:protobuf"],
)

cc_binary(
    name = "list_fields",
    srcs = ["list_fields.cc"],
    copts = ["-O0"],
    deps = [
        ":proto_file",
        "//tools/system:fmt",
    ],
)

cc_test(
    name = "releases_test",
    srcs = [
        "control_protocol_test.cc",
        "interface_test.cc",
        "released_client.cc",
        "released_client.h",
        "releases.h",
    ],
    data = glob(["*/*"]) + [
        "describe.sh",
        ":list_fields",
        "//kernel_formats",
        "//protos:schemas",
        "//test:data/format-1.pftrace",
    ],
    tags = ["local"],
    deps = [
        ":proto_file",
        "//test:proto_view",
        "//test:shell_fixture",
        "//tools/system:gtest_main",
    ],
)
