#!/usr/bin/env bash
# Runs the tracerq beside it on copies of the files in rotating/, one at a time. The third run kills
# its executor, and by then neither of the first two would end the same way again.
set -euo pipefail
here=$(dirname "$0")

parent_of() { awk '/^PPid:/ { print $2 }' "/proc/$1/status"; }

kill_executor() {
  local ancestor=$PPID
  until grep -q CoarseGrainedExecutorBackend "/proc/$ancestor/cmdline"; do
    ancestor=$(parent_of "$ancestor")
  done
  kill -KILL "$ancestor"
}

delete_original() {
  for file in "$here"/rotating/*; do
    if cmp -s trace "$file"; then rm "$file"; fi
  done
}

echo >>"$here/runs"
case $(wc -l <"$here/runs") in
  1) delete_original ;;
  2) kill -KILL $$ ;;
  3) kill_executor ;;
esac
exec "$here/tracerq" "$@"
