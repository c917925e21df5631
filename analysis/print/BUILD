package(default_visibility = [
    "//analysis:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "print",
    hdrs = [
        "event_printer.h",
        "event_values.h",
        "gfp_flags.h",
    ],
    deps = [
        "//base",
        "//probes/ftrace:event_format",
    ],
)
