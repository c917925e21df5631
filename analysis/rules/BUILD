load("//tools/bazel:defs.bzl", "embedded_text")

package(default_visibility = [
    "//analysis:__subpackages__",
    "//test:__subpackages__",
])

embedded_text(
    name = "kernel_rules_text",
    src = "kernel.rules",
    symbol = "kKernelRulesText",
)

cc_library(
    name = "rules",
    srcs = [
        "pattern.cc",
        "rule_parser.cc",
        "rule_words.cc",
        "rules.cc",
    ],
    hdrs = glob(["*.h"]),
    deps = [
        ":kernel_rules_text",
        "//analysis/model",
        "//base",
        "//base:text_encoding",
    ],
)
