package(default_visibility = [
    "//probes:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "ring",
    srcs = [
        "ring_reader.cc",
        "ring_set.cc",
    ],
    hdrs = [
        "ring_reader.h",
        "ring_set.h",
    ],
    deps = [
        "//base",
        "//formats",
        "//formats:ring_page",
        "//probes/ftrace/tracefs",
        "//protos:wire",
    ],
)
