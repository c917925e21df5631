"""Prints 5,000 random lines a second, for the given number of seconds."""
import os
import sys
import time

end = time.monotonic() + int(sys.argv[1])
while time.monotonic() < end:
    print("\n".join(os.urandom(100).hex() for _ in range(500)), flush=True)
    time.sleep(0.1)
