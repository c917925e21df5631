#!/usr/bin/env bash
# Runs the checks that are too slow for .ci/run. Run it before a release, and after a change to the
# unit or to what the service asks of the kernel. It needs root, and takes about two hours.
# A failure does not stop the later checks.
set -uo pipefail
cd "$(dirname "$0")/.." || exit

# At once, since two installations cannot run side by side.
tools/install-packages.sh build test fuzz guest cross systemd-guest packages-test corpus servers monitoring
bazel build //... || exit

failures=()
run() {
  echo "== ${SECONDS}s: $*"
  "$@" || failures+=("$*")
}

logs=out/slow-checks
rm -rf $logs
mkdir -p $logs
declare -A started=()
# Usage: start NAME COMMAND...
start() {
  # In a process group of its own, to be ended as a whole.
  set -m
  "${@:2}" </dev/null >"$logs/$1.log" 2>&1 &
  set +m
  started[$1]=$!
}
end_started() { for job in $(jobs -pr); do kill -- "-$job"; done; }
trap end_started EXIT
await() { wait "${started[$1]}" || { tail -n 30 "$logs/$1.log" && false; }; }

# These last a fixed time. A guest that is starved as it boots hangs, so only the fuzzers give way.
start history test/soak/history.sh # The watch does not grow
start churn test/soak/churn.sh # Nor does an hour's recording
start stacks test/soak/churn.sh 20 --stacks
start fuzz nice -n 19 test/fuzz/run.sh 600 # Ten minutes for each fuzzer

# One after the other, since each starts servers.
check_real_programs() {
  local status=0
  test/corpus/run.sh || status=1      # The leak rule on all the real programs
  test/servers_test.sh || status=1    # `tracerq now` beside Redis, PostgreSQL and nginx
  test/monitoring_test.sh || status=1 # The metrics and the alerts, with Prometheus and a real leak
  test/fleet_test.sh || status=1      # The Spark job, which needs micromamba
  return $status
}
start real_programs check_real_programs

# With an output base of its own, it holds up no other build.
run bazel "--output_base=$PWD/out/sanitize/bazel" --max_idle_secs=60 test --config=sanitize \
  --symlink_prefix=out/sanitize/bazel- --build_tests_only \
  //{analysis,base,config,daemon,elf,formats,probes,protos,transport}/...
run test/packages/run.sh      # Every kind of package, and the programs in an empty root
run test/systemd/run.sh       # The package and its units under systemd, and the image under a kubelet
run test/systemd/run.sh crash # And after a panic
run test/guest/run.sh arm-6.1 # Every scenario on a 32-bit kernel
# CI leaves out two of these, and the longest scenarios of the others.
for guest in x86_64-5.10 x86_64-6.1 x86_64-newest arm64-6.12; do run test/guest/run.sh $guest; done
run test/crash/run.sh x86_64-newest # CI crashes the other one
for name in "${!started[@]}"; do run await "$name"; done

# These measure what happens on this machine, so they have it to themselves.
run test/waits/run.sh    # The causes of real programs' waits
run test/soak/service.sh # The service does not grow

if ((${#failures[@]})); then
  printf 'Failed: %s\n' "${failures[@]}"
  exit 1
fi
echo "All slow checks passed."
