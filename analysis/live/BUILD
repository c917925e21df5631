# What follows a recording while it runs: the watch, its metrics and its hook.
package(default_visibility = [
    "//analysis:__subpackages__",
    "//test:__subpackages__",
])

cc_library(
    name = "live",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//analysis/export/perfetto",
        "//analysis/history",
        "//analysis/reader",
        "//analysis/report/crash",
        "//analysis/report/history",
        "//analysis/report/memory",
        "//base:event_loop",
        "//base:file_sync",
        "//config:history_preset",
        "//tools/system:libevent_http",
    ],
)

cc_test(
    name = "watch_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":live",
        "//test:made_machine",
        "//test:memory_packets",
        "//test:proto_view",
        "//test:queryable_trace",
        "//tools/system:gtest_main",
    ],
)
