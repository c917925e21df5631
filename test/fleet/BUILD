# The rest of the job's tests need Spark, and are in test/fleet_test.sh.
sh_test(
    name = "permissions_test",
    size = "small",
    srcs = ["permissions_test.py"],
    data = ["//tools/fleet:permissions.py"],
    env = {"PYTHONPATH": "tools/fleet"},
    tags = ["local"],
)

sh_test(
    name = "spans_test",
    size = "small",
    srcs = ["spans_test.py"],
    data = ["//tools/fleet:spans.py"],
    env = {"PYTHONPATH": "tools/fleet"},
    tags = ["local"],
)
