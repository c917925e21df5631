# The memory report's findings, `diff` and the gate.

cc_library(
    name = "memory",
    srcs = glob(["*_finding.cc"]) + [
        "code_diff.cc",
        "code_text.cc",
        "code_text.h",
        "diff.cc",
        "diff_report.cc",
        "finding_list.inc",
        "gate.cc",
        "growth_text.cc",
        "growth_text.h",
        "headlines.cc",
        "holders_finding.h",
        "kill_text.cc",
        "kill_text.h",
        "memory_report.cc",
        "owner_text.cc",
        "owner_text.h",
        "present_report.cc",
        "present_text.cc",
        "sizes.cc",
        "sizes.h",
    ],
    hdrs = [
        "code_diff.h",
        "diff.h",
        "diff_report.h",
        "gate.h",
        "headlines.h",
        "memory_report.h",
        "present_report.h",
        "present_text.h",
    ],
    # Not the engine, which must know nothing of memory.
    visibility = [
        "//analysis/cli:__pkg__",
        "//analysis/report/crash:__pkg__",
        "//analysis/live:__pkg__",
        "//test:__subpackages__",
    ],
    deps = [
        "//analysis/memory",
        "//analysis/model",
        "//analysis/report",
        "//analysis/report/crash",
        "//analysis/report/fleet",
        "//base:dates",
        "//protos:runtimes",
    ],
)

cc_test(
    name = "memory_report_test",
    srcs = ["memory_report_test.cc"],
    deps = [
        ":memory",
        "//analysis/reader",
        "//test:proto_view",
        "//test:queryable_trace",
        "//tools/system:gtest_main",
    ],
)

cc_test(
    name = "account_test",
    srcs = [
        "android_test.cc",
        "code_test.cc",
        "containers_test.cc",
        "holders_test.cc",
        "kills_test.cc",
        "ledger_test.cc",
    ],
    data = [
        "//test:data/format-1.pftrace",
        "//test:data/kills/removed-cgroup.pftrace",
        "//test:data/writeback-kill.pftrace",
    ],
    deps = [
        ":memory",
        "//analysis/reader",
        "//test:first_finding",
        "//test:memory_packets",
        "//test:proto_view",
        "//test:or_throw",
        "//test:queryable_trace",
        "//tools/system:gtest_main",
    ],
)
