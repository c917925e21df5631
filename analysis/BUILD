package(default_visibility = ["//visibility:public"])

cc_binary(
    name = "tracerq",
    srcs = [
        "commands.cc",
        "commands.h",
        "info_command.cc",
        "main.cc",
        "options.cc",
        "options.h",
        "query_command.cc",
        "report_command.cc",
        "terminal.cc",
        "terminal.h",
        "text_command.cc",
    ],
    linkopts = ["-pthread"],
    deps = [
        "//analysis/reader",
        "//analysis/report",
        "//analysis/sql",
        "//tools/system:cli11",
        "//tools/system:libedit",
    ],
)
