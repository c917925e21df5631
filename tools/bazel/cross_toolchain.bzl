"""A toolchain of Debian's cross compiler, with the recorder's libraries for that architecture."""

_LIBRARIES = [
    "libbpf-dev",
    "libbz2-dev",
    "libdw-dev",
    "libelf-dev",
    "libevent-dev",
    "libiberty-dev",
    "liblzma-dev",
    "libprotobuf-dev",
    "libzstd-dev",
    "zlib1g-dev",
]

_BUILD = """
load("@bazel_tools//tools/cpp:unix_cc_toolchain_config.bzl", "cc_toolchain_config")

filegroup(name = "nothing")

cc_toolchain_config(
    name = "config",
    abi_libc_version = "glibc",
    abi_version = "{triplet}",
    compile_flags = ["-isystem", "{root}/usr/include", "-fstack-protector", "-Wno-psabi"],
    compiler = "gcc",
    cpu = "{cpu}",
    cxx_builtin_include_directories = ["/usr", "{root}"],
    host_system_name = "local",
    link_flags = ["-L{root}/usr/lib/{triplet}", "-Wl,--gc-sections"],
    link_libs = ["-lstdc++", "-lm"],
    opt_compile_flags = ["-O2", "-DNDEBUG", "-ffunction-sections", "-fdata-sections"],
    target_libc = "glibc",
    target_system_name = "{triplet}",
    tool_paths = {{
        tool: "/usr/bin/{triplet}-" + tool
        for tool in "ar cpp dwp gcc gcov ld llvm-cov nm objcopy objdump strip".split(" ")
    }},
    toolchain_identifier = "{triplet}",
)

cc_toolchain(
    name = "compiler",
    all_files = ":nothing",
    compiler_files = ":nothing",
    dwp_files = ":nothing",
    linker_files = ":nothing",
    objcopy_files = ":nothing",
    strip_files = ":nothing",
    toolchain_config = ":config",
)

cc_toolchain_suite(
    name = "toolchain",
    toolchains = {{"{cpu}": ":compiler"}},
    visibility = ["//visibility:public"],
)
"""

def _cross_toolchain(context):
    if not context.which(context.attr.triplet + "-g++"):
        fail("there is no {}-g++: run tools/install-packages.sh cross".format(context.attr.triplet))
    root = context.path("sysroot")
    unpacked = context.execute(
        [context.path(context.attr._unpack), context.attr.architecture, root] + _LIBRARIES,
    )
    if unpacked.return_code != 0:
        fail("cannot get the {} libraries: {}".format(context.attr.architecture, unpacked.stderr))
    context.file("BUILD", _BUILD.format(
        cpu = context.attr.architecture,
        root = root,
        triplet = context.attr.triplet,
    ))

cross_toolchain = repository_rule(
    implementation = _cross_toolchain,
    attrs = {
        "architecture": attr.string(mandatory = True, doc = "Debian's name for it."),
        "triplet": attr.string(mandatory = True),
        "_unpack": attr.label(default = "//:tools/debian-unpack.sh"),
    },
)
