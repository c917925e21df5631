load("//tools/bazel:defs.bzl", "embedded_text")

package(default_visibility = [
    "//analysis:__subpackages__",
    "//test:__subpackages__",
])

embedded_text(
    name = "modules",
    src = "modules.sql",
    symbol = "kSqlModules",
)

cc_library(
    name = "sql",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        ":modules",
        "//analysis/crash",
        "//analysis/memory",
        "//analysis/model",
        "//analysis/stalls",
        "//analysis/text",
        "//formats:lmkd_marker",
        "//tools/system:json",
        "//tools/system:sqlite",
    ],
)

cc_test(
    name = "sql_test",
    srcs = [
        "generated_query_test.cc",
        "perfetto_dialect_test.cc",
        "sql_test.cc",
    ],
    data = ["//test:data/format-1.pftrace"],
    deps = [
        ":sql",
        "//test:or_throw",
        "//test:queryable_trace",
        "//tools/system:gtest_main",
        "//tools/system:sqlite",
    ],
)
