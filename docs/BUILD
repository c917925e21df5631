exports_files(["queries.md"])
