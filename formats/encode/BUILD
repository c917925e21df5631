# From the kernel's records to the events of a trace, for the recorder and for the reader of trace.dat.

package(default_visibility = ["//visibility:public"])

cc_library(
    name = "event_name",
    srcs = ["event_name.cc"],
    hdrs = ["event_name.h"],
    deps = ["//base"],
)

cc_library(
    name = "encode",
    srcs = [
        "address_names.cc",
        "code_table.cc",
        "event_encoder.cc",
        "event_plan.cc",
    ],
    hdrs = [
        "address_names.h",
        "code_table.h",
        "event_encoder.h",
        "event_plan.h",
    ],
    deps = [
        ":event_name",
        "//base",
        "//formats",
        "//protos:numbered_events",
        "//protos:wire",
    ],
)
