"""Waits in a known way, and prints how many nanoseconds that took by its own measure."""

import ctypes
import http.server
import mmap
import os
import resource
import socket
import subprocess
import sys
import threading
import time


def log_pipe():
    shipper = subprocess.Popen(["sh", "-c", "sleep 2; exec cat >/dev/null"], stdin=subprocess.PIPE)
    waited = 0
    for _ in range(100):
        start = time.monotonic_ns()
        os.write(shipper.stdin.fileno(), b"x" * 4096)
        waited += time.monotonic_ns() - start
    shipper.communicate()
    print(waited)


def time_asleep():
    with open("/proc/thread-self/schedstat") as file:
        running, runnable = map(int, file.read().split()[:2])
    return time.monotonic_ns() - running - runnable


def gil():
    waits = []

    def compute():
        before = time_asleep()
        end = time.monotonic() + 3
        while time.monotonic() < end:
            sum(range(1000))
        waits.append(time_asleep() - before)

    threads = [threading.Thread(target=compute) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    print(max(waits))


def rwlock():
    libc = ctypes.CDLL(None)
    lock = (ctypes.c_uint64 * 8)()
    libc.pthread_rwlock_wrlock(lock)

    def read():
        start = time.monotonic_ns()
        libc.pthread_rwlock_rdlock(lock)
        print(time.monotonic_ns() - start)

    reader = threading.Thread(target=read)
    reader.start()
    time.sleep(1.5)
    libc.pthread_rwlock_unlock(lock)
    reader.join()


def pollers():
    def poll():
        for _ in range(300):
            threading.Event().wait(0.005)

    for _ in range(4):
        threading.Thread(target=poll).start()


def long_call() -> None:
    buffer = ctypes.create_string_buffer(256 << 20)
    ctypes.memset(buffer, 1, len(buffer))
    start = time.thread_time_ns()
    ctypes.CDLL(None).getrandom(buffer, len(buffer), 0)
    print(time.thread_time_ns() - start)


def quick_calls() -> None:
    """Is in the kernel nearly all the time, in calls that look like one."""
    buffer = ctypes.create_string_buffer(8 << 10)
    libc = ctypes.CDLL(None)
    for _ in range(150_000):
        libc.getrandom(buffer, len(buffer), 0)


def page_faults() -> None:
    memory = mmap.mmap(-1, 1 << 30)
    memory.madvise(mmap.MADV_NOHUGEPAGE)
    start = resource.getrusage(resource.RUSAGE_THREAD).ru_stime
    ctypes.memset(ctypes.byref(ctypes.c_char.from_buffer(memory)), 1, len(memory))
    print(round((resource.getrusage(resource.RUSAGE_THREAD).ru_stime - start) * 1e9))


def no_backlog() -> None:
    """Asks a server over IPv6 that waits for a child in the middle of the request."""
    listener = socket.create_server(("::1", 8001), family=socket.AF_INET6, backlog=0)
    if os.fork() == 0:
        connection, _ = listener.accept()
        connection.recv(1)
        subprocess.run(["sleep", "1"], check=True)
        connection.send(b"x")
        return
    client = socket.create_connection(("::1", 8001))
    start = time_asleep()
    client.send(b"x")
    client.recv(1)
    print(time_asleep() - start)
    os.wait()


def upstream():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            time.sleep(0.5)
            self.send_response(200)
            self.end_headers()

    http.server.HTTPServer(("127.0.0.1", 8000), Handler).serve_forever()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
