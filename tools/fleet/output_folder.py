"""The job's output: a folder of Parquet files for each table.

One run writes one *batch*, as TABLE/day=DAY/batch=ID/. The last thing that it writes is its part
of the table `files`, which lists the files that it has read. A batch that `files` lacks is from a
run that died, and the next run removes it. So each file's rows are there once.
"""

from __future__ import annotations

from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from trace_rows import DONE

# `plan` stands for the tables and their SQL.
FILES_SCHEMA = "file string, size long, is_read boolean, plan string, batch string"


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
        self._files = self._make_path(path).getFileSystem(context.hadoopConfiguration())
        self.path: str = self._files.makeQualified(self._make_path(path)).toString()

    def files_done(self) -> DataFrame:
        if not self._files.exists(self._make_path(f"{self.path}/{DONE}")):
            return self._spark.createDataFrame([], FILES_SCHEMA)
        return self._spark.read.schema(FILES_SCHEMA).parquet(escape_pattern(f"{self.path}/{DONE}"))

    def remove_batches_but(self, finished: set[str], tables: list[str]) -> None:
        for table in tables:
            pattern = self._make_path(f"{escape_pattern(self.path)}/{table}/day=*/batch=*")
            for folder in self._files.globStatus(pattern) or []:
                if folder.getPath().getName().removeprefix("batch=") not in finished:
                    self._files.delete(folder.getPath(), True)
            # Spark would move what the dead run's tasks left there in with the next batch.
            self._files.delete(self._make_path(f"{self.path}/{table}/_temporary"), True)
        self._files.delete(self._make_path(f"{self.path}/{DONE}/_temporary"), True)

    def add_rows(self, table: str, rows: DataFrame, batch: str) -> None:
        # Spark merges small partitions and splits large ones, so files are of a useful size.
        rows = rows.withColumn("batch", F.lit(batch)).hint("rebalance", "day")
        rows.write.partitionBy("day", "batch").parquet(f"{self.path}/{table}", mode="append")

    def finish_batch(self, files: DataFrame, plan: str, batch: str) -> None:
        files = files.withColumn("plan", F.lit(plan)).withColumn("batch", F.lit(batch))
        # As one file, it is there whole or not at all.
        files.repartition(1).write.parquet(f"{self.path}/{DONE}", mode="append")
