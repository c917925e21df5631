# From the files that a user names to the recordings in them.

cc_library(
    name = "recordings",
    srcs = [
        "file_search.cc",
        "part_survey.cc",
        "recordings.cc",
        "trace_paths.cc",
    ],
    hdrs = [
        "file_search.h",
        "part_survey.h",
        "recordings.h",
        "trace_paths.h",
    ],
    visibility = [
        "//analysis/cli:__pkg__",
        "//test:__subpackages__",
    ],
    deps = [
        "//analysis/history",
        "//analysis/model",
        "//analysis/reader:trace_bytes",
    ],
)
