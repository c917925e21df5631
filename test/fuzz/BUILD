# run.sh builds these, with Clang. libarchive and the other libraries are Debian's builds, so no
# coverage guides a fuzzer inside them.
[
    cc_binary(
        name = name,
        testonly = True,
        srcs = [name + ".cc"],
        linkopts = ["-fsanitize=fuzzer"],
        tags = ["manual"],
        deps = deps,
    )
    for name, deps in {
        "format_parser": ["//probes/ftrace/encode"],
        "page_decoder": [
            "//probes/ftrace/ring",
            "//probes/ftrace/encode",
            "//test:fake_tracefs",
        ],
        "print_format": ["//analysis/print"],
        "text_reader": ["//analysis/reader"],
        "trace_reader": [
            "//analysis/reader",
            "//analysis/recordings",
        ],
        "trace_report": [
            "//analysis/reader",
            "//analysis/report",
            "//analysis/report/memory",
            "//analysis/report/stalls",
        ],
        "unpacker": ["//analysis/reader:trace_bytes"],
    }.items()
]
