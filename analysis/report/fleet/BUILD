# One report from the reports on many recordings, whatever their kind.

cc_library(
    name = "fleet",
    srcs = [
        "digest.cc",
        "fleet_report.cc",
    ],
    hdrs = [
        "digest.h",
        "fleet_report.h",
    ],
    visibility = [
        "//analysis/cli:__pkg__",
        "//analysis/report:__subpackages__",
    ],
    deps = ["//analysis/report"],
)
