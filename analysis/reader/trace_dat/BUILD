package(default_visibility = ["//analysis/reader:__pkg__"])

cc_library(
    name = "trace_dat",
    srcs = [
        "dat_header.cc",
        "dat_header.h",
        "dat_reader.cc",
        "dat_records.cc",
        "dat_records.h",
    ],
    hdrs = ["dat_reader.h"],
    # trace-cmd.h names the headers of these two without their folders.
    copts = [
        "-isystem/usr/include/traceevent",
        "-isystem/usr/include/tracefs",
    ],
    deps = [
        "//analysis/model",
        "//analysis/reader:trace_builder",
        "//analysis/reader:trace_bytes",
        "//base",
        "//formats/encode",
        "//tools/system:libtracecmd",
    ],
)
