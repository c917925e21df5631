# run.sh crashes a guest, and then runs this on its files.
cc_test(
    name = "crash_test",
    srcs = ["crash_test.cc"],
    tags = ["manual"],
    deps = [
        "//analysis/reader",
        "//analysis/report/memory",
        "//analysis/report/stalls",
        "//test/guest:guest_files",
        "//tools/system:gtest_main",
    ],
)
