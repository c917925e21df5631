# It counts events on the whole machine, so it runs alone.
cc_test(
    name = "live_test",
    srcs = glob(["*_test.cc"]),
    size = "large",
    data = [
        "stand_in_adb.sh",
        "//tools:adb-record.sh",
    ],
    tags = [
        "exclusive",
        "external",
        "live",
        "local",
    ],
    deps = [
        "//analysis/report/memory",
        "//test:shell_fixture",
        "//tools/system:gtest_main",
    ],
)
