# Debian's libraries. tools/packages.txt names their packages.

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
)

# nlohmann/json, headers only.
cc_library(name = "json")

cc_library(
    name = "libedit",
    linkopts = ["-ledit"],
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
    name = "libevent",
    linkopts = ["-l:libevent_core.a"],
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

cc_library(
    name = "libtraceevent",
    testonly = True,
    linkopts = ["-ltraceevent"],
)
