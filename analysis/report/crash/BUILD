# What both reports say of a boot that has ended.

cc_library(
    name = "crash",
    srcs = ["crash_findings.cc"],
    hdrs = ["crash_findings.h"],
    visibility = ["//analysis:__subpackages__"],
    deps = [
        "//analysis/crash",
        "//analysis/memory",
        "//analysis/report",
        "//base:dates",
    ],
)

cc_test(
    name = "crash_test",
    srcs = ["crash_test.cc"],
    deps = [
        "//analysis/reader",
        "//analysis/report/memory",
        "//analysis/report/stalls",
        "//test:queryable_trace",
        "//tools/system:gtest_main",
    ],
)
