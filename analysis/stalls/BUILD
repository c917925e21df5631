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
    srcs = [
        "cpu_history.cc",
        "episodes.cc",
        "lost_time.cc",
        "stall_blame.cc",
        "stall_summary.cc",
        "thread_activities.cc",
    ],
    hdrs = [
        "cpu_history.h",
        "episodes.h",
        "lost_time.h",
        "stall_blame.h",
        "stall_summary.h",
        "thread_activities.h",
    ],
    deps = [":blocked_stacks"],
)
