load("//tools/bazel:defs.bzl", "embedded_text")

package(default_visibility = [
    "//analysis:__subpackages__",
    "//test:__subpackages__",
])

embedded_text(
    name = "page_markup",
    src = "page.html",
    symbol = "kPageMarkup",
)

embedded_text(
    name = "page_script",
    src = "page.js",
    symbol = "kPageScript",
)

embedded_text(
    name = "chart_library",
    src = "//tools/system:dygraphs",
    symbol = "kChartLibrary",
)

cc_library(
    name = "report",
    srcs = [
        "diff.cc",
        "downsample.cc",
        "findings.cc",
        "query_result.cc",
        "report.cc",
        "report_json.cc",
    ],
    hdrs = [
        "diff.h",
        "downsample.h",
        "findings.h",
        "query_result.h",
        "report.h",
        "report_json.h",
        "report_queries.h",
    ],
    deps = [
        ":chart_library",
        ":page_markup",
        ":page_script",
        "//analysis/sql",
        "//tools/system:json",
    ],
)

cc_test(
    name = "report_test",
    srcs = ["report_test.cc"],
    deps = [
        ":report",
        "//test:queryable_trace",
        "//tools/system:gtest_main",
    ],
)
