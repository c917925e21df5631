load("//tools/bazel:defs.bzl", "embedded_text")

package(default_visibility = ["//analysis/reader:__pkg__"])

embedded_text(
    name = "patterns_text",
    src = "patterns.txt",
    symbol = "kFieldPatternsText",
)

# Enough to recognize a text trace.
cc_library(
    name = "event_line",
    srcs = ["event_line.cc"],
    hdrs = [
        "event_line.h",
        "lines.h",
    ],
    deps = ["//base"],
)

cc_library(
    name = "text",
    srcs = [
        "event_type.cc",
        "event_type.h",
        "event_writer.cc",
        "event_writer.h",
        "field_pairs.cc",
        "field_pairs.h",
        "field_pattern.cc",
        "field_pattern.h",
        "process_dump.cc",
        "process_dump.h",
        "text_field.cc",
        "text_field.h",
        "text_reader.cc",
        "wrapped_text.cc",
    ],
    hdrs = [
        "text_reader.h",
        "wrapped_text.h",
    ],
    deps = [
        ":event_line",
        ":patterns_text",
        "//analysis/model",
        "//analysis/reader:trace_builder",
        "//analysis/reader:trace_bytes",
        "//base",
        "//formats/encode",
        "//protos:numbered_events",
    ],
)
