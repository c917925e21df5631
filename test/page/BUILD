# tracerq's pages in Chromium, opened from disk.

cc_test(
    name = "page_test",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    copts = ["-O0"],
    data = [
        "//test:guests_history",
        "//test:guests_traces",
        "//test/releases:0.2.0/guest.pftrace",
    ],
    tags = ["local"],
    deps = [
        "//test:history_maker",
        "//test:memory_packets",
        "//test:shell_fixture",
        "//tools/system:gtest_main",
        "//tools/system:json",
    ],
)
