package(
    default_testonly = True,
    default_visibility = ["//test:__subpackages__"],
)

exports_files(["billing.cc"])

# As distributions build their programs, but with their debug information.
FLAGS = [
    "-O2",
    "-g",
    "-fomit-frame-pointer",
    "-fno-lto",
]

cc_binary(
    name = "billing",
    srcs = ["billing.cc"],
    copts = FLAGS,
)

cc_binary(
    name = "awkward",
    srcs = ["awkward.cc"],
    copts = FLAGS,
)

cc_binary(
    name = "brittle",
    srcs = ["brittle.cc"],
    copts = FLAGS,
)

cc_binary(
    name = "plugin.so",
    srcs = ["plugin.cc"],
    copts = FLAGS,
    linkshared = True,
)
