exports_files(["stand_in_adb.sh"])

# It counts events on the whole machine, so it runs alone.
cc_test(
    name = "live_test",
    srcs = glob([
        "*_fixture.h",
        "*_test.cc",
    ]),
    size = "large",
    timeout = "eternal",
    data = [
        "stand_in_adb.sh",
        "//test:fuse_server",
        "//test:grower",
        "//test/stacks:awkward",
        "//test/stacks:billing",
        "//test/stacks:billing.cc",
        "//test/stacks:brittle",
        "//test/stacks:plugin.so",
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
        "//test:first_finding",
        "//test:shell_fixture",
        "//tools/system:gtest_main",
    ],
)
