exports_files(["permissions.py"])
