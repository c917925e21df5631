"""Reads its way slowly through a file in shared memory that exists already."""
import mmap
import os
import time

SIZE = 200 << 20
file = os.memfd_create("index")
os.posix_fallocate(file, 0, SIZE)
index = mmap.mmap(file, SIZE, prot=mmap.PROT_READ)
for offset in range(0, SIZE, 1 << 16):
    index[offset:offset + (1 << 16)].count(1)
    time.sleep(0.05)
