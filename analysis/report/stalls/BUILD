# The stall report's findings.

cc_library(
    name = "stalls",
    srcs = glob(["*_finding.cc"]) + [
        "findings.h",
        "headlines.cc",
        "stall_report.cc",
        "stall_text.cc",
        "stall_text.h",
    ],
    hdrs = [
        "headlines.h",
        "stall_report.h",
    ],
    visibility = [
        "//analysis/cli:__pkg__",
        "//analysis/report/crash:__pkg__",
        "//test:__subpackages__",
    ],
    deps = [
        "//analysis/report",
        "//analysis/report/crash",
        "//analysis/report/fleet",
        "//analysis/stalls",
    ],
)

cc_test(
    name = "stall_report_test",
    srcs = glob(["*_test.cc"]) + ["schedule_fixture.h"],
    deps = [
        ":stalls",
        "//analysis/reader",
        "//test:or_throw",
        "//test:proto_view",
        "//test:queryable_trace",
        "//tools/system:gtest_main",
    ],
)
