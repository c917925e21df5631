# Parsing the standard library is a third of a file's compilation, so that is done once for each way
# of optimizing. More headers made the build slower: each file loads them all.

load("//tools/bazel:precompiled_header.bzl", "precompiled_header")

package(default_visibility = ["//visibility:public"])

COMMON = [
    "algorithm",
    "array",
    "charconv",
    "cstdint",
    "deque",
    "fmt/core.h",
    "functional",
    "map",
    "memory",
    "optional",
    "set",
    "span",
    "string",
    "string_view",
    "unordered_map",
    "utility",
    "variant",
    "vector",
]

precompiled_header(
    name = "fast",
    includes = COMMON,
)

precompiled_header(
    name = "small",
    copts = ["-Os"],
    includes = COMMON,
)

cc_library(
    name = "precompiled",
    deps = [
        ":fast",
        ":small",
    ],
)

precompiled_header(
    name = "tests",
    testonly = True,
    copts = [
        "-O0",
        "-U_FORTIFY_SOURCE",
    ],
    includes = COMMON + [
        "fmt/format.h",
        "gmock/gmock.h",
        "gtest/gtest.h",
    ],
)
