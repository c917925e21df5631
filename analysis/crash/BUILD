# How a recovered boot ended. It is worked out from a loaded trace, when a query first asks.

package(default_visibility = [
    "//analysis:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "crash",
    srcs = ["last_moments.cc"],
    hdrs = ["last_moments.h"],
    deps = [
        "//analysis/model",
        "//analysis/stalls",
    ],
)
