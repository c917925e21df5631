package(default_testonly = True)

cc_binary(
    name = "made_trace",
    srcs = ["made_trace.cc"],
    copts = ["-O0"],
    deps = [
        "//test:memory_packets",
        "//test:queryable_trace",
    ],
)

sh_library(
    name = "checker",
    data = glob([
        "*.py",
        "bin/*",
    ]) + [
        "exceptions.toml",
        "stand_ins.sh",
        ":made_trace",
        "//:README.md",
        "//analysis:tracerq",
        "//config:presets",
        "//daemon:tracerd",
        "//docs:pages",
        "//kernel_formats",
        "//test:guests_traces",
        "//test:made_history",
        "//test:rescued_ring",
        "//test:shell_helpers.sh",
        "//test:workload",
        "//test/live:stand_in_adb.sh",
        "//tools:adb-record.sh",
    ],
)

sh_test(
    name = "checker_test",
    srcs = ["checker_test.py"],
    deps = [":checker"],
    tags = ["local"],
)

# It also looks for scripts in the source tree, so its result is not cached.
sh_test(
    name = "queries_test",
    srcs = ["manual_test.py"],
    args = ["queries"],
    deps = [":checker"],
    tags = [
        "external",
        "local",
    ],
)

sh_test(
    name = "recordings_test",
    size = "large",
    srcs = ["manual_test.py"],
    args = ["recordings"],
    deps = [":checker"],
    tags = [
        "exclusive",
        "external",
        "live",
        "local",
    ],
)
