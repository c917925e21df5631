"""Makes garbage that only the cycle collector can free, and keeps the latest for a moment."""
import collections
import time

recent = collections.deque(maxlen=200)
while True:
    for _ in range(20):
        request = {"body": b"x" * 10_000}
        request["self"] = request
        recent.append(request)
    time.sleep(0.02)
