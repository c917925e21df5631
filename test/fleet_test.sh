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
    --conf "spark.sql.files.maxPartitionBytes=${task_size:-128m}" \
    "${driver:-$project/tools/fleet/fleet_job.py}" --tracerq ./tracerq "${@:2}" >job.out 2>job.log || status=$?
  echo "$status $(grep -h '^Skipped\|^Files read\|^No new\|^fleet_job' job.out job.log)"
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

expect "an interruption stays among the errors" 1 \
  "$(ask "select count(*) from 'out/errors/*/*/*.parquet' where error like '%took more%'")"
expect "a folder of 0.2.0 has the same plan" 0551b85395c95acb \
  "$(ask "select distinct plan from 'out/files/*.parquet'")"
expect "open traces give open tables" 644 "$(find out -name '*.parquet' -printf '%m\n' | sort -u)"
expect "just the planted leaks" "$planted" "$(ask "$leakers")"
expect "each process once" "400|200" "$(ask "$processes")"
expect "kills" "4|worker" "$(ask "select count(*), max(program) from 'out/kills/*/*/*.parquet'")"
expect "owners" 200 "$(ask "select count(distinct host) from 'out/owners/*/*/*.parquet'")"
# The made hosts have 1000 MiB, of which their meminfo explains 900.
expect "the ledger adds up, by day" $'2026-12-27|100|1000|900\n2026-12-28|100|1000|900' "$(ask "
  select day, count(distinct host), string_agg(distinct (size >> 20)::text),
    string_agg(distinct (explained >> 20)::text) from (
    select day, host, sum(size)::long as size,
      sum(case when category = 'unaccounted' then 0 else size end)::long as explained
    from 'out/ledger/*/*/*.parquet'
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

mkdir snapshots
cp "$project/test/data/crash-loop.snapshot-1.pftrace" snapshots
expect "a snapshot" "0 Files read: 1. *" "$(job 'local[2]' snapshots loop --table kills)"
cp "$project"/test/data/crash-loop.snapshot-* snapshots
cat snapshots/* >joined && mv joined snapshots
expect "and two files that overlap it" "0 Files read: 2. *" "$(job 'local[2]' snapshots loop --table kills)"
expect "have each kill once" "3|3" "$(ask "select count(*), count(distinct pid) from 'loop/kills/*/*/*.parquet'")"

# Spark counts each file as 4 MiB, so each of the five gets a task. See the two programs for what goes wrong.
mkdir rotating
install -m 600 traces/web-00[1-5]* rotating
export PYTHONPATH=$project/tools/fleet
driver=$project/test/fleet/faulty_driver.py
task_size=4m
faulty=(rotating kept --table processes --tracerq ./faulty_tracerq.sh)
cp "$project/test/fleet/faulty_tracerq.sh" .
expect "an executor is lost, and files are rotated away" \
  $'3 Skipped*/rotating/web-005.pftrace\nFiles read: 3. * 1. * 0.' \
  "$(DELETE_AFTER_LISTING=rotating/web-005.pftrace job 'local-cluster[1,1,1024]' "${faulty[@]}")"
expect "tracerq was killed with its executor" "*Lost executor*" "$(grep -m 1 'Lost executor' job.log)"
expect "the driver dies before its last write" "137 " "$(DIE_BEFORE_FINISH=1 job local "${faulty[@]}")"
cp traces/web-006.pftrace rotating
expect "a file that has gone is no failure" $'0 Skipped*/web-006.pftrace\nFiles read: 1. * 0. * 0.' \
  "$(DELETE_AFTER_LISTING=rotating/web-006.pftrace job local "${faulty[@]}")"
expect "each file that is marked has its rows once" 2,2,2,2 "$(ask "
  select string_agg(rows) from (
    select count(trace) as rows from (from 'kept/files/*.parquet' where is_read)
      full join 'kept/processes/*/*/*.parquet' on trace = file
    group by file)")"
expect "private traces give private tables" "" "$(find kept -perm /077)"
expect "nothing else is left" "errors files processes spans" "$(cd kept && echo *)"
echo "The Spark job passed."
