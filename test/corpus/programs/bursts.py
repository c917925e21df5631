"""A queue whose backlog builds for a random time, and is then worked off."""
import collections
import random
import time

backlog = collections.deque()
while True:
    for _ in range(random.randint(50, 250)):
        backlog.append(b"x" * 200_000)
        time.sleep(0.1)
    while backlog:
        backlog.popleft()
        time.sleep(0.01)
