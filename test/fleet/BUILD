# The rest of the job's tests need Spark, and are in test/fleet_test.sh.
sh_test(
    name = "permissions_test",
    size = "small",
    srcs = ["permissions_test.py"],
    data = ["//tools/fleet:permissions.py"],
    env = {"PYTHONPATH": "tools/fleet"},
    tags = ["local"],
)
