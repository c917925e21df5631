# `tracerq top`.

load("//tools/bazel:defs.bzl", "embedded_text")

package(default_visibility = [
    "//analysis/cli:__pkg__",
    "//test:__subpackages__",
])

embedded_text(
    name = "terminal_families",
    src = "//tools/system:terminal_families",
    symbol = "kTerminalFamilies",
)

cc_library(
    name = "top",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        ":terminal_families",
        "//analysis/history",
        "//analysis/report/history",
        "//analysis/text",
        "//base:dates",
        "//base:typed_time",
        "//tools/system:ncurses",
    ],
)

cc_test(
    name = "top_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":top",
        "//test:history_maker",
        "//tools/system:gtest_main",
    ],
)
