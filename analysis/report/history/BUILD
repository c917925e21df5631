# A history in words: its report, its `diff`, and its incidents.
cc_library(
    name = "history",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//analysis:__subpackages__",
        "//test:__subpackages__",
    ],
    deps = [
        "//analysis/history",
        "//analysis/report",
        "//base:dates",
        "//tools/system:json",
    ],
)
