filegroup(
    name = "pages",
    srcs = glob(["**/*.md"]),
    visibility = ["//test/manual:__pkg__"],
)
