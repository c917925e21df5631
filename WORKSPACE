workspace(name = "tracerd")

# Bazel would download these three. The stand-ins spare it that.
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

load("//tools/bazel:debian_archives.bzl", "debian_archives")

# Apart from the toolchain's, so that a build of tracerd alone does not wait for them.
debian_archives(
    name = "arm64_tracerq",
    architecture = "arm64",
    packages = [
        "libarchive-dev",
        "libbsd-dev",
        "libedit-dev",
        "liblz4-dev",
        "libmd-dev",
        "libncurses-dev",
        "libsqlite3-dev",
        "nettle-dev",
    ],
    triplet = "aarch64-linux-gnu",
)

load("//tools/bazel:npm_package.bzl", "npm_package")

# They draw the report's flame graphs.
npm_package(
    name = "d3",
    package = "d3",
    sha256 = "7e36605710a2ba54846797c8c6d888911341b215ae53257dc32a49a0b824355e",
    version = "7.9.0",
)

npm_package(
    name = "d3_flame_graph",
    package = "d3-flame-graph",
    sha256 = "f12f7540b6e6e787277908d70b7169da7ced5be8737bcff2bd27f3fe4b9961c9",
    version = "5.0.0",
)
