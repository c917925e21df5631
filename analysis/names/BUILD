cc_library(
    name = "names",
    srcs = [
        "harmless_words.cc",
        "interpreters.cc",
        "interpreters.h",
        "process_names.cc",
    ],
    hdrs = [
        "harmless_words.h",
        "process_names.h",
    ],
    visibility = ["//analysis:__subpackages__"],
    deps = [
        "//base",
        "//base/credentials",
    ],
)

cc_library(
    name = "process_namer",
    srcs = ["process_namer.cc"],
    hdrs = ["process_namer.h"],
    visibility = ["//analysis:__subpackages__"],
    deps = [
        ":names",
        "//analysis/model",
        "//base/credentials",
    ],
)

cc_test(
    name = "names_test",
    size = "small",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":process_namer",
        "//tools/system:gtest_main",
    ],
)
