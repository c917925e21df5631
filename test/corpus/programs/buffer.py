"""Fills and drops 3 MiB every 50 ms, and keeps the given number of bytes each time."""
import sys
import time

kept = []
while True:
    buffer = b"x" * (3 << 20)
    if int(sys.argv[1]):
        kept.append(buffer[: int(sys.argv[1])])
    del buffer
    time.sleep(0.05)
