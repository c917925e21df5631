"""Runs tracerq on each new trace below a folder or a bucket, and writes the rows as Parquet.

Start it with spark-submit. docs/fleet.md has the tables.
"""

from __future__ import annotations

import argparse
import hashlib
import os
import re
import sys
import time
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pyspark.sql import DataFrame, Row, SparkSession
from pyspark.sql import functions as F

from output_folder import OutputFolder
from permissions import mask_for
from spans import SPANS, SPANS_SCHEMA, Share, Span, share_out
from tables import BUILT_IN, OWN_TABLE, Table
from trace_rows import (DONE, FAILED, GONE, INTERRUPTED, UNKNOWN_DAY, WAITING, Outcome, Reader,
                        Record)

RECORD_SCHEMA = "file string, table string, day string, json string"
# Spark applies a filter on this to its listing, and does not open the other files.
LISTED_URI = "_metadata.file_path"
# Spark hands a file to an executor as one array.
LARGEST_FILE = 1 << 30
# An unfinished file that is younger is taken to be still in the making.
SETTLING_SECONDS = 3600
RESERVED_COLUMNS = {"trace", "host", "started", "day", "batch"}

EXIT_BAD_FILES = 3


class JobError(Exception):
    """The job cannot go on, and has written nothing."""


def own_table(parser: argparse.ArgumentParser, path: str, columns: str) -> Table:
    try:
        sql = Path(path).read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        parser.error(f"cannot read {path}: {error}")
    table = Table(OWN_TABLE, tuple(" ".join(each.split()) for each in columns.split(",")), sql)
    for column in table.columns:
        if not re.fullmatch(r"\w+ (long|double|string|timestamp)", column):
            parser.error(f"'{column}' is not a name and long, double, string or timestamp")
    if taken := RESERVED_COLUMNS.intersection(table.column_names):
        parser.error(f"the job adds a column named {min(taken)} itself")
    if not sql.strip():
        parser.error(f"{path} is empty")
    return table


def parse_command_line() -> tuple[str, str, Reader]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", help="a folder or a bucket, which is searched at any depth")
    parser.add_argument("output", help="a folder or a bucket for the tables")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--table", action="append", choices=BUILT_IN,
                        help="only this table. It may be repeated")
    choice.add_argument("--query", metavar="FILE",
                        help="write the rows of this SQL instead, as the table `query`")
    parser.add_argument("--columns", help="those of --query, such as 'name string, size long'")
    parser.add_argument("--tracerq", default="tracerq", help="its path on the executors")
    parser.add_argument("--timeout", type=float, default=600, metavar="SECONDS",
                        help="for each run of tracerq (default: %(default)s)")
    flags = parser.parse_args()
    if (flags.query is None) != (flags.columns is None):
        parser.error("--query and --columns go together")
    if flags.query:
        tables = [own_table(parser, flags.query, flags.columns)]
    else:
        tables = [BUILT_IN[name] for name in sorted(set(flags.table or BUILT_IN))]
    # It is run in a folder of its own.
    tracerq = os.path.abspath(flags.tracerq) if "/" in flags.tracerq else flags.tracerq
    return flags.traces, flags.output, Reader(tracerq, tuple(tables), flags.timeout)


def name_plan(tables: tuple[Table, ...]) -> str:
    """The same for two runs whose rows belong together."""
    own_sql = [table.sql.split() for table in tables if table.name not in BUILT_IN]
    description = repr(([table.schema for table in tables], own_sql))
    return hashlib.sha256(description.encode()).hexdigest()[:16]


def open_traces(spark: SparkSession, traces: str) -> DataFrame:
    """The run's only listing. A file that has gone since, or cannot be opened, has no row."""
    source = spark.read.format("binaryFile")
    source = source.options(recursiveFileLookup=True, ignoreMissingFiles=True,
                            ignoreCorruptFiles=True)
    return source.load(traces)


def list_new_files(listing: DataFrame, output: OutputFolder) -> list[Row]:
    """Those whose path and size no earlier run has seen. It reads none of them."""
    files = listing.select(F.col("path").alias("file"), F.col("length").alias("size"),
                           F.col(LISTED_URI).alias("uri"))
    files = files.where(~F.col("file").startswith(output.path + "/"))
    done = output.files_done()
    was_read = done.where("is_read").select("file", F.lit(True).alias("was_read")).distinct()
    files = files.join(done, ["file", "size"], "left_anti").join(was_read, "file", "left")
    new_files: list[Row] = files.collect()
    return new_files


def why_refused(file: Row) -> str | None:
    if file.was_read:
        return "it has changed since it was read, and the tables have its earlier rows"
    if file.size > LARGEST_FILE:
        return f"it is larger than the limit of {LARGEST_FILE >> 30} GiB"
    return None


def read_files(listing: DataFrame, files: list[Row], reader: Reader,
               shares: dict[str, list[Share]]) -> DataFrame:
    """Their records. Those of one file come from one task, so they are kept or lost together."""
    spark = listing.sparkSession
    settled_time = time.time() - SETTLING_SECONDS

    def read(file: Row) -> Iterator[Record]:
        yield from reader.read(file.path, file.content, may_grow=file.changed > settled_time,
                               shares=shares.get(file.path))

    refused = [Outcome(FAILED, file.file, file.size, reason).to_record()
               for file in files if (reason := why_refused(file))]
    wanted = [file.uri for file in files if not why_refused(file)]
    contents = listing.where(F.col(LISTED_URI).isin(wanted)).select(
        "path", "content", F.unix_timestamp("modificationTime").alias("changed"))
    records = contents.rdd.flatMap(read).union(spark.sparkContext.parallelize(refused, 1))
    return spark.createDataFrame(records, RECORD_SCHEMA)


def rows_of(records: DataFrame, table: str, schema: str) -> DataFrame:
    values = F.from_json("json", schema, {"mode": "FAILFAST"})
    return records.where(F.col("table") == table).select("day", values.alias("row")).select(
        "row.*", "day")


def find_shares(records: DataFrame, output: OutputFolder) -> dict[str, list[Share]]:
    new = rows_of(records, SPANS, SPANS_SCHEMA).drop("day")
    earlier = output.spans_done().join(new, "recording", "left_semi")
    return share_out((Span(**row.asDict()) for row in new.collect()),
                     (Span(**row.asDict()) for row in earlier.collect()))


@contextmanager
def read_without_overlaps(listing: DataFrame, files: list[Row], reader: Reader,
                          output: OutputFolder) -> Iterator[DataFrame]:
    """Only reading shows which files overlap others. Those are read again, for their shares."""
    with output.staged(read_files(listing, files, reader, {}), "whole") as records:
        shares = find_shares(records, output)
        if not shares:
            yield records
            return
        overlapping = [file for file in files if file.file in shares]
        with output.staged(read_files(listing, overlapping, reader, shares), "shares") as again:
            yield records.where(~F.col("file").isin(list(shares))).union(again)


def list_outcomes(records: DataFrame, files: list[Row], output: OutputFolder) -> list[Outcome]:
    """One for each of the files."""
    answers = records.where(F.col("table").isin(DONE, FAILED, INTERRUPTED, WAITING)).collect()
    outcomes = [Outcome.from_json(answer.json) for answer in answers]
    for path in sorted({file.file for file in files} - {each.file for each in outcomes}):
        if output.exists(path):
            outcomes.append(Outcome(INTERRUPTED, path, error="it cannot be opened"))
        else:
            outcomes.append(Outcome(GONE, path))
    return outcomes


def write_batch(records: DataFrame, outcomes: list[Outcome], tables: tuple[Table, ...],
                output: OutputFolder) -> None:
    spark = records.sparkSession
    batch = f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{uuid.uuid4().hex[:8]}"
    for table in tables:
        output.add_rows(table.name, rows_of(records, table.name, table.schema), batch)
    spans = rows_of(records, SPANS, SPANS_SCHEMA).where(F.col("recording").isNotNull())
    output.add_rows(SPANS, spans, batch)
    errors = [(each.file, each.error, UNKNOWN_DAY) for each in outcomes if each.is_error]
    output.add_rows(FAILED, spark.createDataFrame(errors, "file string, error string, day string"),
                    batch)
    files = [(each.file, each.size, each.kind == DONE) for each in outcomes
             if each.kind == DONE or each.is_error]
    output.finish_batch(spark.createDataFrame(files, "file string, size long, is_read boolean"),
                        name_plan(tables), batch)


def run(spark: SparkSession, traces: str, output: OutputFolder, reader: Reader) -> int:
    batches = output.files_done().select("plan", "batch").distinct().collect()
    if any(earlier.plan != name_plan(reader.tables) for earlier in batches):
        raise JobError(f"{output.path} has other tables or another query: name a new folder")
    output.remove_batches_but({earlier.batch for earlier in batches})
    listing = open_traces(spark, traces)
    files = list_new_files(listing, output)
    if not files:
        print("No new files.")
        return 0

    output.withhold_permissions(mask_for((file.file for file in files), output.path))
    with read_without_overlaps(listing, files, reader, output) as records:
        outcomes = list_outcomes(records, files, output)
        counts = Counter(each.kind for each in outcomes)
        errors = [each for each in outcomes if each.is_error]
        if errors and not counts[DONE] and not batches:
            # Most likely the query is at fault, and the files should not be written off for that.
            raise JobError(f"no file could be read. {errors[0].file}: {errors[0].error}")
        if counts[DONE] or errors:
            write_batch(records, outcomes, reader.tables, output)

    for each in outcomes:
        if each.kind == GONE:
            print(f"Skipped, since it has gone: {each.file}")
    print(f"Files read: {counts[DONE]}. In the table `{FAILED}`: {len(errors)}. "
          f"Unfinished, and left for a later run: {counts[WAITING]}.")
    return EXIT_BAD_FILES if errors else 0


def main() -> int:
    traces, output, reader = parse_command_line()
    spark = (SparkSession.builder.appName("tracerq fleet")
             .config("spark.sql.session.timeZone", "UTC")
             .config("spark.sql.parquet.outputTimestampType", "TIMESTAMP_MICROS")
             # Whatever the cluster's defaults: a task's files appear together, and none of the
             # job's own is passed over.
             .config("spark.hadoop.mapreduce.fileoutputcommitter.algorithm.version", "1")
             .config("spark.sql.files.ignoreMissingFiles", "false")
             .config("spark.sql.files.ignoreCorruptFiles", "false")
             # The usual one looks for a file of checksums, and fails on a colon in a name.
             .config("spark.hadoop.fs.file.impl", "org.apache.hadoop.fs.RawLocalFileSystem")
             .config("spark.hadoop.fs.file.impl.disable.cache", "true")
             .getOrCreate())
    for module in ("spans.py", "tables.py", "trace_rows.py"):
        spark.sparkContext.addPyFile(str(Path(__file__).with_name(module)))
    try:
        return run(spark, traces, OutputFolder(spark, output), reader)
    except (JobError, OSError) as error:
        print(f"fleet_job: {error}", file=sys.stderr)
        return 1
    finally:
        spark.stop()


if __name__ == "__main__":
    sys.exit(main())
