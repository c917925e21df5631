cc_binary(
    name = "stalled",
    srcs = ["stalled.cc"],
)

# run.sh boots a guest and then runs this on its files.
cc_test(
    name = "guest_test",
    srcs = [
        "android_test.cc",
        "census_test.cc",
        "check_test.cc",
        "containers_test.cc",
        "field_judge_test.cc",
        "guest_files.h",
        "history_test.cc",
        "memory_test.cc",
        "safety_test.cc",
        "scenarios_test.cc",
        "stacks_test.cc",
        "stalls_test.cc",
        "steps_test.cc",
        "text_judge_test.cc",
    ],
    tags = ["manual"],
    deps = [
        "//analysis/reader",
        "//analysis/report/memory",
        "//analysis/report/stalls",
        "//test:first_finding",
        "//test:queryable_trace",
        "//tools/system:gtest_main",
        "//tools/system:libtraceevent",
    ],
)
