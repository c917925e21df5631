# What addresses in programs and libraries stand for. The recorder's unwinder and tracerq share it.

package(default_visibility = ["//visibility:public"])

cc_library(
    name = "function_names",
    srcs = ["function_names.cc"],
    hdrs = ["function_names.h"],
    deps = [
        "//tools/precompiled",
        "//tools/system:libiberty",
    ],
)

cc_library(
    name = "elf",
    srcs = [
        "code_file.cc",
        "source_lines.cc",
    ],
    hdrs = [
        "code_file.h",
        "source_lines.h",
    ],
    deps = [
        ":function_names",
        "//base",
        "//tools/system:libdw",
    ],
)

cc_library(
    name = "function_exits",
    srcs = [
        "arm64_instructions.cc",
        "code_layout.cc",
        "function_exits.cc",
        "x64_instructions.cc",
    ],
    hdrs = [
        "code_layout.h",
        "function_exits.h",
        "instructions.h",
    ],
    deps = [
        ":elf",
        "//base",
    ],
)

cc_test(
    name = "function_names_test",
    size = "small",
    srcs = ["function_names_test.cc"],
    deps = [
        ":function_names",
        "//tools/system:gtest_main",
    ],
)

cc_test(
    name = "function_exits_test",
    size = "small",
    srcs = ["function_exits_test.cc"],
    deps = [
        ":function_exits",
        "//test:or_throw",
        "//tools/system:gtest_main",
    ],
)
