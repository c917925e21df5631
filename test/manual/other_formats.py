"""What a guest recorded, as other tools would have saved it."""

import struct
import subprocess
from pathlib import Path

PAGE_SIZE = 4096


def systrace_page(tracerq: Path, trace: Path) -> bytes:
    text = subprocess.run([tracerq, "text", trace], check=True, capture_output=True).stdout
    return b'<!DOCTYPE html><script class="trace-data" type="application/text">\n%b</script>' % text


def trace_dat(dump: Path) -> bytes:
    """Version 6, with the dump's formats and the pages of its first CPU."""
    def count(number: int) -> bytes:
        return struct.pack("<I", number)

    def sized(file: Path) -> bytes:
        return struct.pack("<Q", file.stat().st_size) + file.read_bytes()

    groups = sorted(path for path in (dump / "events").iterdir() if path.is_dir())
    head = b"\x17\x08\x44tracing6\0" + struct.pack("<BBI", 0, 8, PAGE_SIZE)
    head += b"header_page\0" + sized(dump / "events/header_page")
    head += b"header_event\0" + struct.pack("<Q", 0) + count(0) + count(len(groups))
    for group in groups:
        formats = sorted(group.glob("*/format"))
        head += group.name.encode() + b"\0" + count(len(formats)) + b"".join(map(sized, formats))
    no_symbols_strings_or_names = struct.pack("<IIQ", 0, 0, 0)
    head += no_symbols_strings_or_names + count(1) + b"flyrecord\0"

    pages = (dump / "per_cpu/cpu0/trace_pipe_raw").read_bytes()
    pages_start = (len(head) // PAGE_SIZE + 2) * PAGE_SIZE
    head += struct.pack("<QQ", pages_start, len(pages))
    return head.ljust(pages_start, b"\0") + pages
