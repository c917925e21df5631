#!/usr/bin/env bash
# Runs the checks that are too slow for .ci/run. Run it before a release, and after a change to the
# unit or to what the service asks of the kernel. It needs root, and takes about four hours.
# A failure does not stop the later checks.
set -uo pipefail
cd "$(dirname "$0")/.." || exit

tools/install-packages.sh build test
failures=()
run() {
  echo "== ${SECONDS}s: $*"
  "$@" || failures+=("$*")
}

run bazel test --config=sanitize --symlink_prefix=out/bazel- --build_tests_only -- //... -//test/...
run test/packages/run.sh      # Every kind of package, and the programs in an empty root
run test/systemd/run.sh       # The package and its units under systemd, and the image under a kubelet
run test/guest/run.sh arm-6.1 # Every scenario on a 32-bit kernel
# CI leaves out two of these, and the longest scenarios of the others.
for guest in x86_64-5.10 x86_64-6.1 x86_64-newest arm64-6.12; do run test/guest/run.sh $guest; done
run test/corpus/run.sh        # The leak rule on all the real programs
run test/servers_test.sh      # `tracerq now` beside Redis, PostgreSQL and nginx
run test/monitoring_test.sh   # The metrics and the alerts, with Prometheus and a real leak
run test/fleet_test.sh        # The Spark job, which needs micromamba
run test/soak/service.sh      # The service does not grow
run test/soak/churn.sh        # Nor does an hour's recording
run test/soak/churn.sh 20 --stacks
run test/soak/history.sh      # Nor does the watch
run test/fuzz/run.sh 600      # Ten minutes for each fuzzer

if ((${#failures[@]})); then
  printf 'Failed: %s\n' "${failures[@]}"
  exit 1
fi
echo "All slow checks passed."
