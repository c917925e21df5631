exports_files(["adb-record.sh"])
