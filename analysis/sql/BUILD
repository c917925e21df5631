package(default_visibility = [
    "//analysis:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "sql",
    srcs = [
        "account_tables.cc",
        "cell.cc",
        "column_index.cc",
        "database.cc",
        "database_export.cc",
        "event_fields.cc",
        "event_tables.cc",
        "focus_views.cc",
        "memory_tables.cc",
        "percentile.cc",
        "program_table.cc",
        "result_writers.cc",
        "row_search.cc",
        "stack_tables.cc",
        "stall_tables.cc",
        "stall_tables.h",
        "summary_tables.cc",
        "task_tables.cc",
        "track_tables.cc",
        "virtual_table.cc",
    ],
    hdrs = [
        "cell.h",
        "column_index.h",
        "database.h",
        "database_export.h",
        "event_fields.h",
        "focus_views.h",
        "percentile.h",
        "result_writers.h",
        "row_search.h",
        "table.h",
        "tables.h",
        "virtual_table.h",
    ],
    deps = [
        "//analysis/model",
        "//analysis/stalls",
        "//tools/system:json",
        "//tools/system:sqlite",
    ],
)

cc_test(
    name = "sql_test",
    srcs = [
        "generated_query_test.cc",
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
