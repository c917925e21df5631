"""Inserts into a database on disk, through a page cache of 20 MB."""
import os
import sqlite3
import time

database = sqlite3.connect("events.db")
database.execute("pragma cache_size = -20000")
database.execute("pragma synchronous = off")
database.execute("create table event (payload)")
while True:
    with database:
        database.executemany("insert into event values (?)", [(os.urandom(1000),)] * 80)
    time.sleep(0.1)
