"""Never expires a session: about 150 kB a second."""
import os
import time

sessions = {}
while True:
    sessions[os.urandom(16).hex()] = {"token": os.urandom(2500), "seen": time.time()}
    time.sleep(0.02)
