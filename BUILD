# The programs are //daemon:tracerd and //analysis:tracerq.

exports_files(["README.md"])
