load("//tools/bazel:defs.bzl", "embedded_text")

package(default_visibility = [
    "//analysis:__subpackages__",
    "//test:__subpackages__",
])

embedded_text(
    name = "gfp_flags_text",
    src = "gfp_flags.txt",
    symbol = "kGfpFlagsText",
)

cc_library(
    name = "print",
    srcs = [
        "builtin_formats.cc",
        "c_tokens.cc",
        "c_types.cc",
        "conversion.cc",
        "event_printer.cc",
        "expression.cc",
        "expression_parser.cc",
        "ftrace_printers.cc",
        "gfp_flags.cc",
        "line_prefix.cc",
        "name_table.cc",
        "pointer_conversion.cc",
        "print_helpers.cc",
        "printk_message.cc",
        "probe_printer.cc",
        "symbol_text.cc",
        "synthetic_printer.cc",
        "syscall_printer.cc",
    ],
    hdrs = [
        "builtin_formats.h",
        "c_tokens.h",
        "c_types.h",
        "conversion.h",
        "escape.h",
        "event_printer.h",
        "event_values.h",
        "expression.h",
        "expression_parser.h",
        "gfp_flags.h",
        "kernel_release.h",
        "line_prefix.h",
        "name_table.h",
        "pointer_conversion.h",
        "print_helpers.h",
        "printk_message.h",
        "record_printers.h",
        "symbol_text.h",
    ],
    deps = [
        ":gfp_flags_text",
        "//base",
        "//formats",
        "//protos:syscalls",
    ],
)

cc_test(
    name = "print_test",
    srcs = [
        "print_test.cc",
        "record_printers_test.cc",
    ],
    deps = [
        ":print",
        "//test:or_throw",
        "//test:page_builder",
        "//tools/system:gtest_main",
    ],
)
