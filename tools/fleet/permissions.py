"""Keeps the tables from those who may not read the traces, where these are local files."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable
from pathlib import Path

LOCAL = "file:"
PRIVATE = stat.S_IRWXG | stat.S_IRWXO


def group_of_new_files(folder: Path) -> int:
    nearest = next(each for each in (folder, *folder.parents) if each.exists()).stat()
    return nearest.st_gid if nearest.st_mode & stat.S_ISGID else os.getegid()


def mask_of(path: Path, output_group: int | None) -> int:
    """What to withhold from those who may not read this file, or enter this folder."""
    status = path.stat()
    # An ACL can shut out one user, whatever the mode says.
    if "system.posix_acl_access" in os.listxattr(path):
        return PRIVATE
    is_folder = stat.S_ISDIR(status.st_mode)
    admits_group = status.st_mode & (stat.S_IXGRP if is_folder else stat.S_IRGRP)
    admits_others = status.st_mode & (stat.S_IXOTH if is_folder else stat.S_IROTH)
    if admits_group and admits_others:
        return 0
    return stat.S_IRWXO if admits_group and status.st_gid == output_group else PRIVATE


def mask_for(traces: Iterable[str], output: str) -> int:
    """The umask for what is made from these traces. All names are Hadoop's, with their scheme."""
    place = Path(output.removeprefix(LOCAL)).resolve() if output.startswith(LOCAL) else None
    output_group = group_of_new_files(place) if place else None
    files = {Path(each.removeprefix(LOCAL)).resolve() for each in traces if each.startswith(LOCAL)}
    # A closed folder that has the output too hides both.
    folders = {folder for file in files for folder in file.parents}
    folders -= set(place.parents if place else ())
    mask = 0
    for path in files | folders:
        try:
            mask |= mask_of(path, output_group)
        except OSError:
            # It has gone, or only the executors can see it.
            return PRIVATE
    return mask
