workspace(name = "tracerd")

# Bazel would download these three. The stand-ins let it build with no network.
local_repository(
    name = "rules_cc",
    path = "tools/bazel/rules_cc",
)

local_repository(
    name = "rules_java",
    path = "tools/bazel/rules_java",
)

local_repository(
    name = "remote_coverage_tools",
    path = "tools/bazel/coverage_tools",
)

load("//tools/bazel:cross_toolchain.bzl", "cross_toolchain")

# Only --config=arm64 and --config=arm fetch these.
cross_toolchain(
    name = "arm64",
    architecture = "arm64",
    triplet = "aarch64-linux-gnu",
)

cross_toolchain(
    name = "armhf",
    architecture = "armhf",
    triplet = "arm-linux-gnueabihf",
)
