"""The job's output: a folder of Parquet files for each table.

One run writes one *batch*, as TABLE/day=DAY/batch=ID/. The last thing that it writes is its part
of the table `files`, which lists the files that it has read. A batch that `files` lacks is from a
run that died, and the next run removes it. So each file's rows are there once.

That needs the tables and `files` to agree on what became of each file. But Spark runs a task again
when it loses an executor, and reading a file again may end otherwise: it has been deleted, or has
grown, or no longer times out. So a run first *stages* what it has read, in a hidden folder where
Spark commits just one attempt of each task. All else is made from that.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from spans import SPANS, SPANS_SCHEMA
from tables import BUILT_IN, OWN_TABLE
from trace_rows import DONE, FAILED

# `plan` stands for the tables and their SQL. A file with no size is to be tried again.
FILES_SCHEMA = "file string, size long, is_read boolean, plan string, batch string"
STAGING = "_staging"


def escape_pattern(path: str) -> str:
    """Hadoop takes every path for a pattern."""
    return "".join("\\" + letter if letter in "\\*?[]{}" else letter for letter in path)


class OutputFolder:
    def __init__(self, spark: SparkSession, path: str) -> None:
        self._spark = spark
        # Through Hadoop's own classes, a bucket works as a folder does.
        java: Any = spark.sparkContext._jvm
        context: Any = spark.sparkContext._jsc
        self._make_path = java.org.apache.hadoop.fs.Path
        self._settings = context.hadoopConfiguration()
        self._files = self._make_path(path).getFileSystem(self._settings)
        self.path: str = self._files.makeQualified(self._make_path(path)).toString()

    def exists(self, path: str) -> bool:
        """The path may be on any filesystem."""
        parsed = self._make_path(path)
        return bool(parsed.getFileSystem(self._settings).exists(parsed))

    def withhold_permissions(self, mask: int) -> None:
        """From all that is written from now on. Hadoop does not heed the process's umask."""
        java: Any = self._spark.sparkContext._jvm
        usual = java.org.apache.hadoop.fs.permission.FsPermission.getUMask(self._settings).toShort()
        self._settings.set("fs.permissions.umask-mode", f"{usual | mask:03o}")

    def files_done(self) -> DataFrame:
        return self._read(DONE, FILES_SCHEMA)

    def spans_done(self) -> DataFrame:
        return self._read(SPANS, SPANS_SCHEMA).drop("day", "batch")

    def remove_batches_but(self, finished: set[str]) -> None:
        # A first run that died may have had other tables than this one.
        for table in (FAILED, SPANS, OWN_TABLE, *BUILT_IN):
            pattern = self._make_path(f"{escape_pattern(self.path)}/{table}/day=*/batch=*")
            for folder in self._files.globStatus(pattern) or []:
                if folder.getPath().getName().removeprefix("batch=") not in finished:
                    self._remove(folder.getPath().toString())
            # Spark would move what the dead run's tasks left there in with the next batch.
            self._remove(f"{self.path}/{table}/_temporary")
        self._remove(f"{self.path}/{DONE}/_temporary")
        self._remove(f"{self.path}/{STAGING}")

    @contextmanager
    def staged(self, records: DataFrame, name: str) -> Iterator[DataFrame]:
        """Computes the records once, and gives them as they were then."""
        staging = f"{self.path}/{STAGING}"
        is_new = not self.exists(self.path)
        is_outermost = not self.exists(staging)
        try:
            records.write.parquet(f"{staging}/{name}")
            yield self._read(f"{STAGING}/{name}", records.schema)
        finally:
            if is_outermost:
                self._remove(staging)
            if is_new and not self._files.globStatus(
                    self._make_path(f"{escape_pattern(self.path)}/*")):
                self._remove(self.path)

    def add_rows(self, table: str, rows: DataFrame, batch: str) -> None:
        # Spark merges small partitions and splits large ones, so files are of a useful size.
        rows = rows.withColumn("batch", F.lit(batch)).hint("rebalance", "day")
        rows.write.partitionBy("day", "batch").parquet(f"{self.path}/{table}", mode="append")

    def finish_batch(self, files: DataFrame, plan: str, batch: str) -> None:
        files = files.withColumn("plan", F.lit(plan)).withColumn("batch", F.lit(batch))
        # As one file, it is there whole or not at all.
        files.repartition(1).write.parquet(f"{self.path}/{DONE}", mode="append")

    def _read(self, folder: str, schema: StructType | str) -> DataFrame:
        if not self.exists(f"{self.path}/{folder}"):
            return self._spark.createDataFrame([], schema)
        return self._spark.read.schema(schema).parquet(escape_pattern(f"{self.path}/{folder}"))

    def _remove(self, path: str) -> None:
        # Hadoop tells of a failure only by its result, and rows that stayed would be there twice.
        if not self._files.delete(self._make_path(path), True) and self.exists(path):
            raise OSError(f"cannot remove {path}")
