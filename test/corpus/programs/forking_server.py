"""Loads 200 MiB, and keeps eight workers alive that each serve for a while."""
import os
import random
import time

model = b"x" * (200 << 20)
workers = 0
while True:
    if workers == 8:
        os.wait()
        workers -= 1
    if os.fork() == 0:
        scratch = b"y" * (1 << 20)
        time.sleep(random.uniform(10, 60))
        os._exit(0)
    workers += 1
