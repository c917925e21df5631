cc_library(
    name = "names",
    srcs = [
        "harmless_words.cc",
        "harmless_words.h",
        "interpreters.cc",
        "interpreters.h",
        "process_names.cc",
    ],
    hdrs = ["process_names.h"],
    visibility = ["//analysis:__subpackages__"],
    deps = [
        "//base",
        "//base/credentials",
    ],
)

cc_test(
    name = "names_test",
    size = "small",
    srcs = ["process_names_test.cc"],
    deps = [
        ":names",
        "//tools/system:gtest_main",
    ],
)
