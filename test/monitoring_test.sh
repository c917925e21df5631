#!/usr/bin/env bash
# Holds the metrics of `tracerq watch` and config/alerts.yml to Debian's promtool, node_exporter and
# Prometheus, with a real leak. It needs root, and takes about seven minutes.
# Usage: test/monitoring_test.sh [rules]    With `rules`, only the rules, on made series, in a second.
set -Eeuo pipefail
trap 'echo "monitoring test, line $LINENO failed: ${BASH_COMMAND%%<<END*}" >&2' ERR
cd "$(dirname "$0")/.."
rules=$PWD/config/alerts.yml

# Each rule has a series for which it must fire, and one for which it must not.
check_rules() {
  promtool check rules "$rules"
  # Made series would agree with a name that the watch no longer uses.
  grep -o 'tracerd_[a-z_]*' "$rules" | while read -r metric; do
    grep -qF "\"${metric#tracerd_}\"" analysis/live/metrics.cc || { echo "No metric is $metric" >&2 && false; }
  done
  promtool test rules /dev/stdin <<END
rule_files: [$rules]
tests:
  - name: A program's first kill, then a restart of the watch
    interval: 1m
    input_series:
      - series: tracerd_program_last_kill_timestamp_seconds{instance="a",program="java",cgroup="/web",cause="cgroup_limit"}
        values: _x5 290 290 stale
    alert_rule_test:
      - {eval_time: 4m, alertname: KilledForMemory}
      - &kill
        eval_time: 5m
        alertname: KilledForMemory
        exp_alerts:
          - exp_labels: {instance: a, program: java, cgroup: /web, cause: cgroup_limit, severity: warning}
            exp_annotations:
              summary: java in /web was killed for memory (cgroup_limit)
              description: 'On a, this says why: tracerq report /var/lib/tracerd-history --from "1h ago"'
      - {<<: *kill, eval_time: 14m}
      - {eval_time: 16m, alertname: KilledForMemory}
$(firing CgroupNearMemoryLimit 'tracerd_cgroup_working_set_bytes{cgroup="/web"}' '80x30 95x30' \
    'tracerd_cgroup_limit_bytes{cgroup="/web"}' 100x60)
$(firing MachineStalledOnMemory tracerd_all_stalled_ratio '0x10 0.4 0x19 0.3x30')
$(firing MemoryWatchStale tracerd_moment_timestamp_seconds '0+60x30 1800x30')
$(firing MemoryWatchStale tracerd_moment_timestamp_seconds '0+60x30 stale')
$(firing MemoryHistoryNotWritten tracerd_history_failures_total '3x30 4+12x30')
$(firing MemoryWatchLosesEvents tracerd_lost_events_total '0x10 500x20 600+100x30')
$(firing MemoryWatchLosesEvents tracerd_lost_stretches_total '0x30 1+1x30')
END
}

# Prints a test that the alert fires at some time in the second half hour, and never in the first.
# Usage: firing ALERT [SERIES VALUE_EACH_MINUTE]...
firing() {
  local query="count(last_over_time(ALERTS{alertname=\"$1\",alertstate=\"firing\"}[30m]))"
  echo "  - name: $1 on $2"
  echo "    interval: 1m"
  echo "    input_series:"
  printf "      - {series: '%s', values: '%s'}\n" "${@:2}"
  echo "    promql_expr_test:"
  echo "      - {expr: '$query', eval_time: 30m}"
  echo "      - {expr: '$query', eval_time: 60m, exp_samples: [{labels: '{}', value: 1}]}"
}

if [[ ${1:-} != inside ]]; then
  tools/install-packages.sh build test monitoring
  check_rules
  [[ ${1:-} != rules ]] || exit 0
  bazel build //daemon:tracerd //analysis:tracerq //test:workload
  # The servers have a network of their own. Processes keep their IDs, which the kernel's events have.
  exec timeout -k 20 900 unshare --net --mount "$PWD/test/monitoring_test.sh" inside
fi

PATH=$PATH:/usr/sbin
work=$(mktemp -d)
started=()
finish() {
  local status=$?
  kill "${started[@]}" 2>/dev/null || true
  wait
  if ((status == 0)); then rm -rf "$work"; else echo "The logs are in $work" >&2; fi
}
trap finish EXIT
trap 'exit 1' TERM INT

# Copies, since a build may replace them meanwhile.
mkdir "$work"/{bin,collector}
cp bazel-bin/{daemon/tracerd,analysis/tracerq} "$work/bin"
cp bazel-bin/test/workload "$work/bin/made-leak"
# shellcheck source=test/shell_helpers.sh
PROJECT=$work . test/shell_helpers.sh
PATH=$work/bin:$PATH
cd "$work"
ip link set lo up
# This hides the machine's tracerd service.
mount -t tmpfs none /run
[[ -e $TRACING/events ]] || mount -t tracefs none $TRACING

# Usage: launch NAME COMMAND...
launch() {
  "${@:2}" >"$1.log" 2>&1 &
  started+=($!)
}

get() { curl --silent --fail --noproxy '*' --max-time 10 "$@"; }

# Whether Prometheus's answer passes a filter of jq's. Usage: answers PATH FILTER [CURL_ARGUMENT...]
answers() {
  sleep 1
  get "http://127.0.0.1:9090/api/v1/$1" "${@:3}" >answer.json && jq -e "$2" answer.json >/dev/null
}

# Whether the query has a result from each of the two ways in. Usage: both_give QUERY
both_give() {
  answers query '[.data.result[].metric.job] | unique == ["listen", "textfile"]' --data-urlencode "query=$1"
}

cat >prometheus.yml <<END
global: {scrape_interval: 5s, evaluation_interval: 5s}
rule_files: [$rules]
scrape_configs:
  - {job_name: listen, static_configs: [{targets: ["127.0.0.1:9835"]}]}
  - {job_name: textfile, static_configs: [{targets: ["127.0.0.1:9100"]}]}
END
launch watch tracerq watch --history history --metrics collector/tracerd.prom --listen 9835 \
  --on-finding 'cat >>findings.json'
launch leak made-leak leak 256 500 1800
launch exporter prometheus-node-exporter --web.listen-address=127.0.0.1:9100 \
  --collector.disable-defaults --collector.textfile --collector.textfile.directory=collector
launch prometheus prometheus --web.listen-address=127.0.0.1:9090 --config.file=prometheus.yml \
  --storage.tsdb.path=database

PATIENCE=60 wait_for both_give 'tracerd_ledger_bytes{category="anon"} > 0'
echo "Prometheus has the metrics. The leak takes about six minutes."

# Other programs on this machine may leak too, so only the made one is counted.
PATIENCE=600 wait_for both_give 'ALERTS{alertname="MemoryLeak",alertstate="firing",holder="made-leak"}'
answers alerts '.data.alerts[] | select(.labels.holder == "made-leak") | .annotations.summary |
  test("^made-leak .*grows by 1[.][4-9][0-9]*GiB an hour$")'
jq -r '.data.alerts[].annotations.summary' answer.json

# The watch looks again each minute, and must not tell of the same leak twice.
sleep 70
grep made-leak watch.log
[[ $(grep -c made-leak watch.log) == 1 ]]
jq -se 'map(select(.name == "made-leak") | .kind) == ["leak"]' findings.json >/dev/null

promtool check metrics <collector/tracerd.prom
get http://127.0.0.1:9835/metrics | promtool check metrics
answers query '.data.result[0].value[1] == "0"' --data-urlencode 'query=max_over_time(node_textfile_scrape_error[1h])'
answers rules '[.data.groups[].rules[].health] | unique == ["ok"]'
echo "Monitoring works."
