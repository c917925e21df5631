"""What an executor does with one file: it runs tracerq, and turns the answers into rows.

Nothing here knows of Spark. A row travels as JSON, beside the name of its table and its day.
"""

from __future__ import annotations

import json
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from spans import SPANS, Share, Span
from tables import FINDINGS, Table

# One row for each recording in the file. A file that stops short may only be half copied.
RECORDINGS_SQL = """
select wall_time(trace_start()) as started, trace_start() as start_ts, trace_end() as end_ts,
  (select str_value from metadata where name = 'recording_id') as recording,
  exists (select 1 from stats
          where name in ('trace_ends_early', 'truncated_packets') and value > 0) as is_unfinished
"""
UNKNOWN_DAY = "unknown"
# The tables that say what became of each file.
DONE = "files"
FAILED = "errors"
# No table: the file is left for a later run.
WAITING = "waiting"
# It goes to the table of errors, but a later run tries again.
INTERRUPTED = "interrupted"
# No table: the file was deleted after it was listed.
GONE = "gone"

JsonRow = dict[str, Any]


class Record(NamedTuple):
    file: str
    table: str
    day: str
    json: str


class Outcome(NamedTuple):
    """What became of a file."""

    kind: str
    file: str
    # As it was read. Later runs pass over the file while it has this size.
    size: int | None = None
    error: str | None = None

    @property
    def is_error(self) -> bool:
        return self.kind in (FAILED, INTERRUPTED)

    def to_record(self) -> Record:
        return Record(self.file, self.kind, UNKNOWN_DAY, json.dumps(self._asdict()))

    @staticmethod
    def from_json(text: str) -> Outcome:
        return Outcome(**json.loads(text))


class BadFile(Exception):
    """tracerq could not answer for this file."""


class Unfinished(Exception):
    """The file may still be in the making."""


class Interrupted(Exception):
    """tracerq did not get to its answer, which may be the executor's fault."""


@dataclass(frozen=True)
class Reader:
    """Reads files as the job's flags say. Each executor gets a copy."""

    tracerq: str
    tables: tuple[Table, ...]
    timeout_seconds: float

    def read(self, path: str, content: bytes, may_grow: bool,
             shares: list[Share] | None = None) -> list[Record]:
        """All the rows of one file, or of its shares, or none of them. And its outcome."""
        with tempfile.TemporaryDirectory(prefix="tracerq-fleet-") as folder:
            # Messages then speak of "trace", and not of a path that is gone.
            with open(f"{folder}/trace", "wb") as copy:
                copy.write(content)
            try:
                rows = (self._read_whole(folder, path, may_grow) if shares is None else
                        [row for share in shares for row in self._read_share(folder, share)])
                return [*rows, Outcome(DONE, path, len(content)).to_record()]
            except Unfinished:
                return [Outcome(WAITING, path).to_record()]
            except BadFile as error:
                return [Outcome(FAILED, path, len(content), str(error)).to_record()]
            except Interrupted as error:
                return [Outcome(INTERRUPTED, path, error=str(error)).to_record()]

    def _read_whole(self, folder: str, path: str, may_grow: bool) -> list[Record]:
        rows, recordings = self._read_rows(folder, (), may_grow)
        starts = {each["trace"]: each["started"] for each in recordings}
        spans = [Span(path, each["trace"], each["recording"], each["start_ts"], each["end_ts"])
                 for each in recordings]
        return [*(to_record(table, row, path, starts[row["trace"]]) for table, row in rows),
                *map(span_record, spans)]

    def _read_share(self, folder: str, share: Share) -> list[Record]:
        rows, recordings = self._read_rows(folder, share.flags, may_grow=False)
        path, trace = share.whole.file, share.whole.trace
        started = next(each["started"] for each in recordings if each["trace"] == trace)
        return [*(to_record(table, row, path, started)
                  for table, row in rows if row["trace"] == trace), span_record(share.part)]

    def _read_rows(self, folder: str, flags: tuple[str, ...],
                   may_grow: bool) -> tuple[list[tuple[Table, JsonRow]], list[JsonRow]]:
        """The rows of the tables, and those of RECORDINGS_SQL."""
        queried = [table for table in self.tables if table.sql]
        # A user's query comes first, so that an error has the line of the user's file.
        script = "\n;\n".join([*(table.sql for table in queried), RECORDINGS_SQL])
        *results, recordings = self._run(folder, "query", flags, script)
        if may_grow and any(recording["is_unfinished"] for recording in recordings):
            raise Unfinished
        if len(results) != len(queried):
            raise BadFile("the query must have exactly one statement that gives rows")

        rows = dict(zip(queried, results))
        if FINDINGS in self.tables:
            rows[FINDINGS] = list(findings_in(self._run(folder, "report", flags)[0]))
        return [(table, row) for table, its_rows in rows.items() for row in its_rows], recordings

    def _run(self, folder: str, command: str, flags: tuple[str, ...],
             script: str = "") -> list[Any]:
        """The JSON documents that it prints. A tracerq that is missing fails the whole job."""
        arguments = [self.tracerq, command, "trace", "--per-trace", "--jobs=1", "--format=json",
                     *flags]
        try:
            done = subprocess.run(arguments, cwd=folder, input=script, capture_output=True,
                                  encoding="utf-8", timeout=self.timeout_seconds, check=False)
        except subprocess.TimeoutExpired as error:
            raise Interrupted(f"tracerq took more than {self.timeout_seconds:g} s") from error
        if done.returncode < 0:
            raise Interrupted(f"tracerq was ended by signal {-done.returncode}")
        if done.returncode != 0:
            raise BadFile(done.stderr.strip())
        return list(documents_in(done.stdout))


def documents_in(text: str) -> Iterator[Any]:
    decoder = json.JSONDecoder()
    while text := text.lstrip():
        document, end = decoder.raw_decode(text)
        yield document
        text = text[end:]


def findings_in(report: JsonRow) -> Iterator[JsonRow]:
    for section in report["sections"]:
        if section["id"] != "findings":
            continue
        for row in section["rows"]:
            facts = row.pop("details")[0]
            yield {**row, "facts": json.dumps(facts)}


def span_record(span: Span) -> Record:
    return Record(span.file, SPANS, UNKNOWN_DAY, json.dumps(span._asdict()))


def to_record(table: Table, row: JsonRow, path: str, started: str | None) -> Record:
    """A row's day is that of its `time`, or else that on which its recording started."""
    missing = [name for name in table.column_names if name not in row]
    if missing:
        raise BadFile(f"the query gives no column named {missing[0]}")
    time = row.get("time")
    moment = time if "time timestamp" in table.columns and isinstance(time, str) else started
    # The recordings of a file that was joined with cat are "trace#1", "trace#2" and so on.
    _, mark, number = row["trace"].partition("..")[0].partition("#")
    values = {**row, "trace": path + mark + number, "started": started}
    return Record(path, table.name, moment[:10] if moment else UNKNOWN_DAY, json.dumps(values))
