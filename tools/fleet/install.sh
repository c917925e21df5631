#!/usr/bin/env bash
# Installs Spark, a Java for it, DuckDB and pandas from conda-forge, unless they are there already.
# It needs micromamba. Usage: tools/fleet/install.sh [DIRECTORY], where the default is out/fleet.
set -euo pipefail
prefix=$(realpath -m "${1:-$(dirname "$0")/../../out/fleet}")

[[ ! -x $prefix/bin/spark-submit || ! -x $prefix/bin/duckdb ]] || exit 0
if ! command -v micromamba >/dev/null; then
  echo "$0: micromamba is not on PATH. It installs Spark and DuckDB, which Debian lacks." >&2
  exit 1
fi
micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
  pyspark=4.1 python=3.12 openjdk=17 duckdb-cli pandas
