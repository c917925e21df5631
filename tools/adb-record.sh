#!/usr/bin/env bash
# Records on an Android device over adb, and brings the trace back.
set -euo pipefail

usage() {
  cat <<END
Usage: $0 [-s SERIAL] [-c CONFIG] [-o OUT] [TRACERD_ARGUMENT...]

  -s SERIAL  the device; ANDROID_SERIAL does the same
  -c CONFIG  a config on this machine; - is standard input
  -o OUT     the trace on this machine (trace.pftrace)

Ctrl-C ends the recording. TRACERD_BINARIES names a directory with arm64/tracerd, arm/tracerd or
x86_64/tracerd. Without it, the one for the device is built.
END
}

say() { echo "adb-record: $*" >&2; }
fail() { say "$1"; exit "${2:-1}"; }

project=$(cd "$(dirname "$0")/.." && pwd)
readonly remote=/data/local/tmp/tracerd
serial=${ANDROID_SERIAL:-} config='' output=trace.pftrace arguments=()

parse_arguments() {
  (($#)) || { usage >&2; exit 2; }
  while (($#)); do
    case $1 in
      -s | --serial) (($# > 1)) || fail "$1 needs a serial number" 2; serial=$2; shift ;;
      -c | --config) (($# > 1)) || fail "$1 needs a file" 2; config=$2; shift ;;
      -o | --out) (($# > 1)) || fail "$1 needs a file" 2; output=$2; shift ;;
      --serial=*) serial=${1#*=} ;;
      --config=*) config=${1#*=} ;;
      --out=*) output=${1#*=} ;;
      -h | --help) usage; exit ;;
      -d | -D | --background*) fail "$1 would leave the trace on the device: use adb shell for that" 2 ;;
      --) arguments+=("$@"); break ;;
      *) arguments+=("$1") ;;
    esac
    shift
  done
  [[ -z $config || $config == - || -r $config ]] || fail "cannot read $config" 2
  [[ $output != - && ! -d $output && -w $(dirname "$output") ]] || fail "cannot write a file at $output" 2
}

pick_device() {
  command -v adb >/dev/null || fail "adb is not on PATH: install Android's platform tools"
  local devices state
  devices=$(adb devices | tr -d '\r' | { grep $'\t' || true; })
  if [[ -z $serial ]]; then
    [[ -n $devices ]] || fail "no device: connect one and turn on USB debugging"
    [[ $devices != *$'\n'* ]] || fail "several devices: pick one with -s"$'\n'"$devices"
    serial=${devices%%$'\t'*}
  fi
  state=$(serial=$serial awk -F '\t' '$1 == ENVIRON["serial"] { print $2 }' <<<"$devices")
  case $state in
    device) ;;
    '') fail "no device has the serial number $serial" ;;
    unauthorized) fail "$serial is unauthorized: allow USB debugging on its screen" ;;
    *) fail "$serial is not ready: $state" ;;
  esac
}

# adb joins its arguments for the device's shell, so each is quoted.
quote() {
  local word
  for word in "$@"; do printf "'%s' " "${word//\'/\'\\\'\'}"; done
}
device() { adb -s "$serial" "$@"; }
on_device() { device shell "$(quote "$@")" </dev/null | tr -d '\r'; }
is_same_file() { [[ $(sha256sum <"$1" | cut -c -64) == $(on_device sha256sum "$2" 2>/dev/null | cut -c -64) ]]; }

push_binary() {
  local abi architecture binary
  abi=$(on_device getprop ro.product.cpu.abi)
  case $abi in
    arm64-v8a) architecture=arm64 ;;
    armeabi-v7a) architecture=arm ;;
    x86_64) architecture=x86_64 ;;
    *) fail "tracerd has no build for $serial, whose ABI is '$abi'" ;;
  esac
  [[ -n ${TRACERD_BINARIES:-} ]] || "$project/tools/build-static.sh" $architecture //daemon:tracerd </dev/null
  binary=${TRACERD_BINARIES:-$project/out}/$architecture/tracerd
  [[ -r $binary ]] || fail "cannot read $binary"
  is_same_file "$binary" $remote/tracerd && return
  say "pushing the $architecture binary"
  # Another recording may be running the old one.
  device push "$binary" "$run/tracerd" >/dev/null
  on_device chmod 755 "$run/tracerd"
  on_device mv "$run/tracerd" $remote/tracerd
}

# Returns tracerd's exit status.
record() {
  local command=("$remote/tracerd" -o "$run/traces/$(basename "$output")") recorder status
  if [[ -n $config ]]; then
    cat -- "$config" | device shell "cat >$run/config"
    command+=(-c "$run/config")
  fi
  trap 'on_device sh -c "touch $run/stop; kill \$(cat $run/pid)" 2>/dev/null || true' INT TERM
  # In a process group of its own, adb outlives Ctrl-C and shows the summary.
  set -m
  device shell "echo \$\$ >$run/pid; test -e $run/stop || exec $(quote "${command[@]}" "${arguments[@]}")" </dev/null &
  recorder=$!
  set +m
  while kill -0 $recorder 2>/dev/null; do wait $recorder || true; done
  wait $recorder && status=0 || status=$?
  trap - INT TERM
  return "$status"
}

# Rotation and triggers make several files.
pull_traces() {
  local names name local_path
  names=$(on_device ls -A "$run/traces") || fail "lost the device. Its trace is in $run/traces"
  [[ -n $names ]] || return 0
  while IFS= read -r name; do
    local_path=$(dirname "$output")/$name
    if ! device pull "$run/traces/$name" "$local_path.part" </dev/null >/dev/null ||
      ! is_same_file "$local_path.part" "$run/traces/$name"; then
      rm -f "$local_path.part"
      fail "$name did not arrive intact. It is still on the device, in $run/traces"
    fi
    mv "$local_path.part" "$local_path"
    say "saved $local_path"
  done <<<"$names"
}

parse_arguments "$@"
pick_device
run=$remote/run-$(date +%s)-$$
on_device mkdir -p "$run/traces"
push_binary
record && status=0 || status=$?
pull_traces
on_device rm -r "$run"
exit "$status"
