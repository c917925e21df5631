"""Keeps the tables from those who may not read the traces, where these are local files."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable
from pathlib import Path

LOCAL = "file:"


def group_of_new_files(folder: Path) -> int:
    nearest = next(each for each in (folder, *folder.parents) if each.exists()).stat()
    return nearest.st_gid if nearest.st_mode & stat.S_ISGID else os.getegid()


def mask_for(traces: Iterable[str], output: str) -> int:
    """The umask for what is made from these traces. All names are Hadoop's, with their scheme."""
    is_local = output.startswith(LOCAL)
    output_group = group_of_new_files(Path(output.removeprefix(LOCAL))) if is_local else None
    mask = 0
    for trace in traces:
        if not trace.startswith(LOCAL):
            continue
        try:
            status = os.stat(trace.removeprefix(LOCAL))
        except OSError:
            # It has gone, or only the executors can see it.
            return stat.S_IRWXG | stat.S_IRWXO
        group_reads = bool(status.st_mode & stat.S_IRGRP)
        others_read = bool(status.st_mode & stat.S_IROTH)
        if group_reads and others_read:
            continue
        mask |= stat.S_IRWXO
        if not group_reads or status.st_gid != output_group:
            mask |= stat.S_IRWXG
    return mask
