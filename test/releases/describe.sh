#!/usr/bin/env bash
# Writes down what one version of tracerd and tracerq offers to its users, a fact to a line.
# releases_test runs it on today's programs, and requires every line of every release.
#
# Usage: test/releases/describe.sh TRACERD TRACERQ SOURCE_TREE OUTPUT_DIRECTORY
#
# To add a release:
# 1. Add lines for its new commands to inputs/commands.txt.
# 2. In its source, run `GUEST_FILES=test/releases/guest test/guest/boot.sh x86_64-6.12 release`.
#    Keep out/guests/x86_64-6.12/release/guest.pftrace in test/releases/VERSION, and give it a test.
# 3. Build //test/releases:list_fields and //protos:trace.descriptors, then run this on the released
#    programs and their source, with test/releases/VERSION as the output.
set -euo pipefail
export LC_ALL=C

(($# == 4)) || { sed -n 's/^# Usage/Usage/p' "$0" >&2; exit 2; }
project=$(cd "$(dirname "$0")/../.." && pwd)
source_tree=$(realpath "$3")
mkdir -p "$4"
output=$(realpath "$4")
inputs=$project/test/releases/inputs
# Under `bazel test`, built files lie beside the sources.
built=$project
[[ ! -d $project/bazel-bin ]] || built=$project/bazel-bin

work=$(mktemp -d /tmp/tracerd-describe-XXXXXX)
trap 'jobs -p | xargs -r kill; wait; rm -rf "$work"' EXIT
mkdir "$work/bin"
ln -s "$(realpath "$1")" "$work/bin/tracerd"
ln -s "$(realpath "$2")" "$work/bin/tracerq"
# shellcheck source=test/shell_helpers.sh
PROJECT=$project . "$project/test/shell_helpers.sh"
PATH=$work/bin:$PATH
cd "$work"

# The files that the commands below and in inputs/commands.txt use.
prepare_inputs() {
  ln -s "$project/kernel_formats/x86_64-6.12" kernel
  ln -s "$project/test/data/format-1.pftrace" tour.pftrace
  cp "$project/test/releases/0.2.0/guest.pftrace" .
  cp "$inputs"/*.pbtxt .
  awk -f "$inputs/findings.awk" |
    protoc "--descriptor_set_in=$built/protos/trace.descriptors" --encode=perfetto.protos.Trace \
      >findings.pftrace
}

# Usage: flags_of PROGRAM [COMMAND]. Prints the command, then a line for each name of each flag.
flags_of() {
  echo "$*"
  "$@" --help | awk '/^  -/ { print $1 }' | tr , '\n' | sed "s/^/$* /"
}

describe_flags() {
  local program command
  for program in tracerd tracerq; do
    flags_of $program
    for command in $($program --help | sed -n '/^Subcommands:/,/^$/s/^  \([a-z-]\+\).*/\1/p'); do
      flags_of $program "$command"
    done
  done
}

describe_exit_statuses() {
  local command status
  grep -v -e '^#' -e '^$' "$inputs/commands.txt" | while read -r command; do
    status=0
    timeout 20 bash -c "$command" </dev/null >>commands.log 2>&1 || status=$?
    echo "$status $command"
  done
}

sql_values() { tracerq query --format json tour.pftrace "$1" | jq -r '.[][]'; }

describe_sql() {
  # Each event has a table, with the kernel's columns. One stands for them all.
  sql_values "select t.name || '.' || c.name from pragma_table_list t, pragma_table_info(t.name) c
    where t.name not glob 'sqlite_*' and (t.name not glob '*/*' or t.name = 'kmem/rss_stat')"
  # SQLite's search and R-tree extensions are no promise of ours.
  sql_values "select name || '(' || narg || ' arguments)' from pragma_function_list where not builtin" |
    grep -Ev '^(fts|rtree|match|snippet|offsets|optimize|highlight|bm25)'
}

# Prints the path of each key of the JSON on standard input, such as "status .recordings[].name".
keys_of() {
  jq -r --arg source "$1" 'paths | select(.[-1] | type == "string")
    | $source + " " + (map(if type == "number" then "[]" else "." + . end) | join(""))'
}

# Each kind of finding and each section has keys of its own. Usage: keys_of_report COMMAND TRACE
keys_of_report() {
  local kind id
  tracerq "$1" --format json "$2" >report.json
  jq '.findings[].facts = {} | .sections[].rows = []' report.json | keys_of "$1"
  for kind in $(jq -r '.findings[].kind' report.json); do
    jq --arg kind "$kind" '.findings[] | select(.kind == $kind).facts' report.json |
      keys_of "$1 finding $kind"
  done
  for id in $(jq -r '.sections[].id' report.json); do
    jq --arg id "$id" '.sections[] | select(.id == $id).rows[]' report.json |
      keys_of "$1 section $id"
  done
}

status_has_a_loss() { tracerd status --json | jq -e '.recordings[].losses[]' >/dev/null; }

describe_json() {
  keys_of_report report tour.pftrace
  keys_of_report report findings.pftrace
  keys_of_report report guest.pftrace
  keys_of_report stalls tour.pftrace
  tracerq diff --format json tour.pftrace findings.pftrace | keys_of diff
  tracerq query --format json tour.pftrace 'select 1 as a_column' | keys_of query

  # The death of the probes process is a loss that takes no events, and so no root.
  tracerd --config polling.pbtxt --name lossy -o lossy.pftrace --background --quiet >/dev/null 2>&1
  kill -KILL "$(probes_of "$service")"
  wait_for status_has_a_loss
  tracerd status --json | keys_of status
}

# Usage: fields_of FILE MESSAGE...
fields_of() { "$built/test/releases/list_fields" "$source_tree" "$@"; }

prepare_inputs
# From here on, TRACERD_SOCKET names this service, so no command reaches the machine's.
serve --output-dir .
describe_flags | sort -u >"$output/flags.txt"
describe_exit_statuses >"$output/exit_statuses.txt"
describe_sql | sort -u >"$output/sql.txt"
describe_json | sort -u >"$output/json_keys.txt"
fields_of protos/trace_config.proto perfetto.protos.TraceConfig >"$output/config_fields.txt"
fields_of protos/control.proto tracerd.control.{Request,Reply} >"$output/control_fields.txt"
# control_protocol_test speaks it.
install -m 644 "$source_tree/protos/control.proto" "$output/control.proto"
