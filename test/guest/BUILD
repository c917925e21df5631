cc_binary(
    name = "stalled",
    srcs = ["stalled.cc"],
)

cc_library(
    name = "guest_files",
    testonly = True,
    hdrs = ["guest_files.h"],
    visibility = ["//test:__subpackages__"],
    deps = ["//test:queryable_trace"],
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
        ":guest_files",
        "//analysis/reader",
        "//analysis/report/memory",
        "//analysis/report/stalls",
        "//test:first_finding",
        "//test:queryable_trace",
        "//tools/system:gtest_main",
        "//tools/system:libtraceevent",
    ],
)
