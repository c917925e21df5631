cc_library(
    name = "credentials",
    srcs = [
        "credentials.cc",
        "script_words.cc",
        "script_words.h",
        "secret_names.cc",
        "secret_names.h",
        "secret_operands.cc",
        "secret_operands.h",
        "secrets_in_text.cc",
        "secrets_in_text.h",
    ],
    hdrs = ["credentials.h"],
    visibility = ["//visibility:public"],
    deps = ["//base"],
)

cc_test(
    name = "credentials_test",
    size = "small",
    srcs = ["credentials_test.cc"],
    deps = [
        ":credentials",
        "//tools/system:gtest_main",
    ],
)
