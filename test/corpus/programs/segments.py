"""Makes a segment of shared memory for each frame, and never unmaps one."""
import mmap
import time

frames = []
while True:
    frames.append(mmap.mmap(-1, 1 << 17))
    frames[-1].write(b"x" * (1 << 17))
    time.sleep(0.2)
