"""A cache that fills in about 20 s, and then evicts as much as it takes in."""
import functools
import itertools
import time


@functools.lru_cache(maxsize=1000)
def render(page):
    return str(page).encode().ljust(40_000)


for page in itertools.count():
    render(page)
    time.sleep(0.02)
