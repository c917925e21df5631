# It counts events on the whole machine, so it runs alone.
cc_test(
    name = "live_test",
    srcs = [
        "fault_test.cc",
        "recording_test.cc",
        "service_test.cc",
    ],
    size = "large",
    tags = [
        "exclusive",
        "external",
        "live",
        "local",
    ],
    deps = [
        "//analysis/report",
        "//test:shell_fixture",
        "//tools/system:gtest_main",
    ],
)
