# Debian's libraries, whose packages tools/packages.txt names, and two from npm that Debian lacks.

package(default_visibility = ["//visibility:public"])

cc_library(
    name = "benchmark",
    testonly = True,
    linkopts = ["-lbenchmark"],
)

# Headers only.
cc_library(name = "cli11")

cc_library(
    name = "fmt",
    srcs = ["fmt_instances.cc"],
)

cc_library(
    name = "gtest_main",
    testonly = True,
    linkopts = [
        "-lgmock_main",
        "-lgmock",
        "-lgtest",
        "-pthread",
    ],
    deps = ["//tools/precompiled:tests"],
)

# nlohmann/json, headers only.
cc_library(name = "json")

config_setting(
    name = "is_arm64",
    values = {"cpu": "arm64"},
)

# Where the linker finds the libraries that only tracerq has.
cc_library(
    name = "tracerq_search_path",
    visibility = ["//visibility:private"],
    deps = select({
        ":is_arm64": ["@arm64_tracerq//:search_path"],
        "//conditions:default": [],
    }),
)

# A static link takes archives for plain -l too, and must be told what those need.
cc_library(
    name = "libarchive",
    linkopts = [
        "-larchive",
        "-lnettle",
        "-llz4",
        "-l:libbz2.a",
        "-l:liblzma.a",
        "-l:libz.a",
        "-l:libzstd.a",
    ],
    deps = [":tracerq_search_path"],
)

cc_library(
    name = "libedit",
    linkopts = [
        "-ledit",
        "-ltinfo",
        "-lbsd",
        "-lmd",
    ],
    deps = [":tracerq_search_path"],
)

# The recorder's libraries are archives: it starts sooner and maps less.
cc_library(
    name = "libbpf",
    linkopts = [
        "-l:libbpf.a",
        "-l:libelf.a",
        "-l:libz.a",
    ],
)

cc_library(
    name = "libdw",
    srcs = ["refuse_dlopen.cc"],
    linkopts = [
        "-Wl,--wrap=dlopen",
        "-l:libdw.a",
        "-l:libelf.a",
        "-l:libbz2.a",
        "-l:liblzma.a",
        "-l:libz.a",
    ],
    alwayslink = True,
)

cc_library(
    name = "libevent",
    linkopts = ["-l:libevent_core.a"],
)

cc_library(
    name = "libevent_http",
    linkopts = [
        "-l:libevent_extra.a",
        "-l:libevent_core.a",
    ],
)

cc_library(
    name = "libiberty",
    linkopts = ["-l:libiberty.a"],
)

cc_library(
    name = "ncurses",
    linkopts = [
        "-lncursesw",
        "-ltinfo",
    ],
    deps = [":tracerq_search_path"],
)

genrule(
    name = "terminal_families",
    outs = ["terminal_families.txt"],
    cmd = """for name in linux screen tmux vt100 vt220 xterm; do
        description=$$(infocmp -0 -q -Q2 $$name | grep -o 'b64:.*')
        echo $$name $$description
    done >$@""",
)

cc_library(
    name = "protobuf",
    linkopts = [
        "-l:libprotobuf.a",
        "-pthread",
    ],
)

cc_library(
    name = "sqlite",
    linkopts = ["-lsqlite3"],
    deps = [":tracerq_search_path"],
)

cc_library(
    name = "zlib",
    linkopts = ["-l:libz.a"],
)

cc_library(
    name = "zstd",
    linkopts = ["-l:libzstd.a"],
)

genrule(
    name = "dygraphs",
    outs = ["dygraphs.js"],
    cmd = "grep -v '^//# sourceMappingURL' /usr/share/javascript/dygraphs/dygraph.min.js >$@",
)

genrule(
    name = "flame_graph",
    # do not sort
    srcs = [
        "@d3//:dist/d3.min.js",
        "@d3_flame_graph//:dist/d3-flamegraph.umd.min.js",
    ],
    outs = ["flame_graph.js"],
    cmd = "awk 1 $(SRCS) >$@",
)

cc_library(
    name = "libtraceevent",
    testonly = True,
    linkopts = ["-ltraceevent"],
)
