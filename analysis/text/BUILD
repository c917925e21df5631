# Text that fits a width: paragraphs and tables. It knows nothing of traces or of terminals.

cc_library(
    name = "text",
    srcs = [
        "display_text.cc",
        "text_table.cc",
    ],
    hdrs = [
        "display_text.h",
        "text_table.h",
    ],
    visibility = [
        "//analysis:__subpackages__",
        "//test:__subpackages__",
    ],
    deps = ["//base"],
)

cc_test(
    name = "text_test",
    size = "small",
    srcs = ["text_test.cc"],
    deps = [
        ":text",
        "//tools/system:gtest_main",
    ],
)
