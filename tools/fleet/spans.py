"""Gives each moment of a recording to one file, though snapshots overlap other files.

Files come in any order, and over many runs. So the output notes the span that each file's rows are
of, and a file that overlaps such spans gets rows only for the time between them.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

SPANS = "spans"
SPANS_SCHEMA = "file string, trace string, recording string, start_ts long, end_ts long"


class Span(NamedTuple):
    file: str
    # tracerq's name for the recording, since a file that was joined with cat has several.
    trace: str
    # The same in all files of a recording. None unless tracerd wrote the file.
    recording: str | None
    start_ts: int
    end_ts: int


class Share(NamedTuple):
    """What a file gives of its whole span."""

    whole: Span
    part: Span

    @property
    def flags(self) -> tuple[str, ...]:
        """tracerq includes both ends, and an end that was cut is another file's."""
        flags = []
        if self.part.start_ts != self.whole.start_ts:
            flags.append(f"--from={(self.part.start_ts + 1 - self.whole.start_ts) / 1e9:.9f}s")
        if self.part.end_ts != self.whole.end_ts:
            flags.append(f"--to={(self.part.end_ts - 1 - self.whole.start_ts) / 1e9:.9f}s")
        return tuple(flags)


def parts_outside(whole: Span, taken: Iterable[Span]) -> list[Span]:
    overlapping = sorted((other.start_ts, other.end_ts) for other in taken
                         if other.start_ts < whole.end_ts and other.end_ts > whole.start_ts)
    if not overlapping:
        return [whole]
    parts = []
    start_ts = whole.start_ts
    for other_start, other_end in [*overlapping, (whole.end_ts, whole.end_ts)]:
        # Without its two ends, a shorter one has no length.
        if other_start - start_ts > 2:
            parts.append(whole._replace(start_ts=start_ts, end_ts=other_start))
        start_ts = max(start_ts, other_end)
    return parts


def share_out(new: Iterable[Span], earlier: Iterable[Span]) -> dict[str, list[Share]]:
    """The shares of each new file that cannot give all it has. It may have none."""
    taken = defaultdict(list)
    for span in earlier:
        taken[span.recording].append(span)
    shares: dict[str, list[Share]] = defaultdict(list)
    cut_files = set()
    # A ring's first moments lack some CPUs, so the file that starts earlier keeps an overlap.
    for whole in sorted(new, key=lambda span: (span.start_ts, -span.end_ts, span.file)):
        parts = parts_outside(whole, taken[whole.recording]) if whole.recording else [whole]
        taken[whole.recording] += parts
        shares[whole.file] += [Share(whole, part) for part in parts]
        if parts != [whole]:
            cut_files.add(whole.file)
    return {file: shares[file] for file in cut_files}
