# Where each thread's time went. It is worked out from a loaded trace, when a query first asks.

package(default_visibility = [
    "//analysis:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "blocked_stacks",
    srcs = ["blocked_stacks.cc"],
    hdrs = [
        "activity.h",
        "blocked_stacks.h",
    ],
    deps = ["//analysis/model"],
)

cc_library(
    name = "stalls",
    srcs = glob(
        ["*.cc"],
        exclude = ["blocked_stacks.cc"],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = [
            "activity.h",
            "blocked_stacks.h",
        ],
    ),
    deps = [
        ":blocked_stacks",
        "//formats:futex_waits",
    ],
)
