"""Debian's static libraries for another architecture, fetched only for a target that links them."""

_BUILD = """
cc_library(
    name = "search_path",
    linkopts = ["-L{root}/usr/lib/{triplet}"],
    visibility = ["//visibility:public"],
)
"""

def _debian_archives(context):
    root = context.path("sysroot")
    unpacked = context.execute(
        [context.path(context.attr._unpack), context.attr.architecture, root] + context.attr.packages,
    )
    if unpacked.return_code != 0:
        fail("cannot get the {} libraries: {}".format(context.attr.architecture, unpacked.stderr))
    context.file("BUILD", _BUILD.format(root = root, triplet = context.attr.triplet))

debian_archives = repository_rule(
    implementation = _debian_archives,
    attrs = {
        "architecture": attr.string(mandatory = True, doc = "Debian's name for it."),
        "packages": attr.string_list(
            mandatory = True,
            doc = "Their headers must be the same as this machine's, which are the ones used.",
        ),
        "triplet": attr.string(mandatory = True),
        "_unpack": attr.label(default = "//:tools/debian-unpack.sh"),
    },
)
