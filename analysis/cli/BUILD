package(default_visibility = ["//analysis:__pkg__"])

cc_library(
    name = "cli",
    srcs = [
        "commands.cc",
        "info_command.cc",
        "options.cc",
        "query_command.cc",
        "report_command.cc",
        "rewrite_guard.cc",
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
        "//analysis/reader",
        "//analysis/report",
        "//analysis/report/memory",
        "//analysis/sql",
        "//tools/system:cli11",
        "//tools/system:libedit",
    ],
)
