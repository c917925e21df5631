# The engine and the page. Each kind of report is a package below this one, which this can't see.

load("//tools/bazel:defs.bzl", "embedded_text")

embedded_text(
    name = "page_markup",
    src = "page.html",
    symbol = "kPageMarkup",
)

embedded_text(
    name = "page_style",
    src = "page.css",
    symbol = "kPageStyle",
)

genrule(
    name = "joined_scripts",
    # Each uses those before it.
    # do not sort
    srcs = [
        "page_elements.js",
        "page_state.js",
        "page_values.js",
        "page_rows.js",
        "page_overlay.js",
        "page_cursor.js",
        "page_charts.js",
        "page_bars.js",
        "page_flames.js",
        "page_tables.js",
        "page.js",
    ],
    outs = ["joined.js"],
    cmd = "cat $(SRCS) >$@",
)

embedded_text(
    name = "page_script",
    src = "joined.js",
    symbol = "kPageScript",
)

embedded_text(
    name = "chart_library",
    src = "//tools/system:dygraphs",
    symbol = "kChartLibrary",
)

embedded_text(
    name = "flame_library",
    src = "//tools/system:flame_graph",
    symbol = "kFlameLibrary",
)

cc_library(
    name = "report",
    srcs = [
        "downsample.cc",
        "flame_tree.cc",
        "needs.cc",
        "page_chart_data.cc",
        "page_chart_data.h",
        "page_table_data.cc",
        "page_table_data.h",
        "query_curves.cc",
        "query_result.cc",
        "report_builder.cc",
        "report_heading.cc",
        "report_json.cc",
        "report_page.cc",
        "report_text.cc",
        "row_text.cc",
    ],
    hdrs = [
        "downsample.h",
        "finding.h",
        "flame_tree.h",
        "needs.h",
        "query_curves.h",
        "query_result.h",
        "report.h",
        "report_builder.h",
        "report_heading.h",
        "report_json.h",
        "report_page.h",
        "report_text.h",
        "row_text.h",
        "time_axis.h",
    ],
    visibility = [
        "//analysis:__subpackages__",
        "//test:__subpackages__",
    ],
    deps = [
        ":chart_library",
        ":flame_library",
        ":page_markup",
        ":page_script",
        ":page_style",
        "//analysis/sql",
        "//analysis/text",
        "//tools/system:json",
    ],
)

cc_test(
    name = "report_test",
    srcs = ["report_test.cc"],
    deps = [
        ":chart_library",
        ":report",
        "//analysis/reader",
        "//test:proto_view",
        "//test:queryable_trace",
        "//tools/system:gtest_main",
        "//tools/system:json",
    ],
)
