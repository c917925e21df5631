"""Reloads its rules every few seconds, and registers a handler that keeps each old set alive."""
import json
import random
import time

handlers = []
while True:
    rules = json.loads(json.dumps([{"id": n, "pattern": str(n) * 20} for n in range(5000)]))
    handlers.append(lambda request, rules=rules: rules[request])
    time.sleep(random.uniform(4, 8))
