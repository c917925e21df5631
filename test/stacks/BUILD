package(
    default_testonly = True,
    default_visibility = ["//test:__subpackages__"],
)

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
