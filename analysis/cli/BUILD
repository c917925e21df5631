package(default_visibility = ["//analysis:__pkg__"])

cc_library(
    name = "cli",
    srcs = [
        "commands.cc",
        "export_command.cc",
        "info_command.cc",
        "options.cc",
        "query_command.cc",
        "report_command.cc",
        "rewrite_guard.cc",
        "symbol_files.cc",
        "symbol_files.h",
        "terminal.cc",
        "text_command.cc",
    ],
    hdrs = [
        "commands.h",
        "options.h",
        "rewrite_guard.h",
        "terminal.h",
    ],
    deps = [
        "//analysis/export",
        "//analysis/export/perfetto",
        "//analysis/reader",
        "//analysis/report",
        "//analysis/report/memory",
        "//analysis/report/stalls",
        "//analysis/rules",
        "//analysis/sql",
        "//elf",
        "//tools/system:cli11",
        "//tools/system:libedit",
    ],
)
