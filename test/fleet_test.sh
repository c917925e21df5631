#!/usr/bin/env bash
# Runs the Spark job on 200 made recordings, with two executor processes on loopback, and reads its
# output with DuckDB and pandas. It takes a few minutes.
# Usage: test/fleet_test.sh [DIRECTORY], which is as for tools/fleet/install.sh.
set -euo pipefail
project=$(cd "$(dirname "$0")/.." && pwd)
prefix=$(realpath -m "${1:-$project/out/fleet}")
cd "$project"
tools/install-packages.sh build test
tools/fleet/install.sh "$prefix"
bazel build //analysis:tracerq //test:made_fleet

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp bazel-bin/analysis/tracerq "$work"
planted=$(bazel run --noshow_progress //test:made_fleet -- "$work/traces")
cd "$work"
mkdir events later

export PATH=$prefix/bin:$PATH JAVA_HOME=$prefix/lib/jvm PYSPARK_PYTHON=$prefix/bin/python
export SPARK_LOCAL_IP=127.0.0.1 SPARK_LOCAL_HOSTNAME=127.0.0.1 SPARK_SCALA_VERSION=2.13
# Runs this short never earn back the time of the optimizing compiler.
export JAVA_TOOL_OPTIONS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC" PYTHONDONTWRITEBYTECODE=1

# Usage: job MASTER ARGUMENT... Prints its status and its last line.
job() {
  local status=0
  timeout 900 spark-submit --master "$1" --conf spark.ui.enabled=false \
    --conf spark.scheduler.minRegisteredResourcesRatio=1 --conf spark.cores.max=2 \
    --conf spark.sql.shuffle.partitions=2 --conf spark.eventLog.enabled=true \
    --conf "spark.eventLog.dir=$work/events" --conf spark.eventLog.compress=false \
    "$project/tools/fleet/fleet_job.py" --tracerq ./tracerq "${@:2}" >job.out 2>job.log || status=$?
  echo "$status $(grep -h '^Files read\|^No new\|^fleet_job' job.out job.log)"
}
ask() { duckdb -list -noheader -c "set timezone = 'UTC'" -c "$1"; }

# Usage: expect WHAT PATTERN ACTUAL
expect() {
  # shellcheck disable=SC2053 # It is a pattern.
  [[ $3 == $2 ]] && echo "ok: $1" && return
  printf 'FAILED: %s\nexpected: %s\nactual: %s\n' "$@"
  tail -n 40 job.log
  exit 1
}

leakers="select host from 'out/findings/*/*/*.parquet' where kind = 'leak' order by 1"
processes="select count(*), count(distinct host) from 'out/processes/*/*/*.parquet'"

mv traces/web-1[5-9]* later
echo nonsense >traces/bad.pftrace
expect "a first run" "3 Files read: 150. * 1. * 0." "$(job 'local-cluster[2,1,1024]' traces out)"
expect "two executors ran tracerq" 2 "$(cat events/*/events_* | jq -s '
  map(select(.Event == "SparkListenerTaskEnd" and ."Task Metrics"."Input Metrics"."Bytes Read" > 100000)
    | ."Task Info"."Executor ID") | unique | length')"
expect "the bad file" "*/bad.pftrace|*is not a trace*" \
  "$(ask "select file, error from 'out/errors/*/*/*.parquet'")"

# New files with awkward names, two joined with cat, one half copied, and the rows of a run that died.
mkdir 'traces/a rack [2]'
cat later/web-15[01].pftrace >traces/joined.pftrace
mv later/web-152.pftrace 'traces/a rack [2]/100% {of,it}.pftrace'
head -c 9000 later/web-153.pftrace >traces/web-153.pftrace
mv later/web-154.pftrace traces/2026-12-27T09:30.pftrace
mv later/web-15[5-9]* later/web-1[6-9]* traces
cp -r out/processes/day=2026-12-27/batch=* out/processes/day=2026-12-27/batch=died
expect "a rerun does the new files" "0 Files read: 48. * 0. * 1." \
  "$(job 'local-cluster[2,1,1024]' traces out)"
cp later/web-153.pftrace traces
expect "a file that takes too long" "3 Files read: 0. * 1. * 0." \
  "$(job 'local[2]' traces out --timeout 0.0001)"
expect "is tried again, and is finished now" "0 Files read: 1. *" "$(job 'local[2]' traces out)"
expect "and then none" "0 No new files." "$(job 'local[2]' traces out)"
echo >>traces/web-100.pftrace
expect "a changed file is not read twice" "3 Files read: 0. * 1. *" "$(job 'local[2]' traces out)"

expect "just the planted leaks" "$planted" "$(ask "$leakers")"
expect "each process once" "400|200" "$(ask "$processes")"
expect "kills" "4|worker" "$(ask "select count(*), max(program) from 'out/kills/*/*/*.parquet'")"
expect "owners" 200 "$(ask "select count(distinct host) from 'out/owners/*/*/*.parquet'")"
expect "the ledger adds up, by day" $'2026-12-27|100|1000\n2026-12-28|100|1000' "$(ask "
  select day, count(distinct host), string_agg(distinct (size >> 20)::text) from (
    select day, host, sum(size)::long as size from 'out/ledger/*/*/*.parquet'
    where time::date = day group by day, host, time)
  group by day order by day")"
expect "pandas" 14 "$(python -c "
import pandas
print((pandas.read_parquet('out/findings').kind == 'leak').sum())")"

printf '\xef\xbb\xbfselect name, count(*) as events\r\nfrom ftrace_event group by name -- each' >own.sql
mkdir few
cp traces/web-00* few
own=(--query own.sql --columns 'name string, events long')
expect "another query needs another folder" "1 fleet_job: *name a new folder" \
  "$(job 'local[2]' traces out "${own[@]}")"
expect "a query of one's own" "0 Files read: 10. *" "$(job 'local[2]' few own "${own[@]}")"
expect "its rows" $'mark_victim|1\nrss_stat|1779' \
  "$(ask "select name, sum(events) from 'own/query/*/*/*.parquet' group by 1 order by 1")"
echo 'select absent' >own.sql
expect "a wrong query writes nothing" "1 fleet_job: no file could be read*no such column: absent (line 1,*" \
  "$(job 'local[2]' few wrong "${own[@]}")"
[[ ! -e wrong ]]
echo "The Spark job passed."
