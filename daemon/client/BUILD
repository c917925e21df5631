package(default_visibility = ["//daemon:__subpackages__"])

cc_library(
    name = "client",
    srcs = [
        "output_files.cc",
        "service_client.cc",
    ],
    hdrs = [
        "output_files.h",
        "service_client.h",
    ],
    deps = [
        "//base",
        "//base:event_loop",
        "//daemon/service",
        "//protos:control_proto",
        "//transport",
    ],
)
