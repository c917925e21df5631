# One report from the reports on many recordings, whatever their kind.

cc_library(
    name = "fleet",
    srcs = [
        "digest.cc",
        "fleet_report.cc",
        "own_reports.cc",
    ],
    hdrs = [
        "digest.h",
        "fleet_report.h",
        "own_reports.h",
    ],
    visibility = [
        "//analysis/cli:__pkg__",
        "//analysis/report:__subpackages__",
    ],
    deps = ["//analysis/report"],
)

cc_test(
    name = "own_reports_test",
    srcs = ["own_reports_test.cc"],
    deps = [
        ":fleet",
        "//tools/system:gtest_main",
    ],
)
