exports_files([
    "permissions.py",
    "spans.py",
])
