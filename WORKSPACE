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
