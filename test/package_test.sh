#!/usr/bin/env bash
# Installs the package and uses it, on overlays that leave this machine as it was. It needs root.
# Usage: test/package_test.sh PACKAGE.deb
set -euo pipefail
trap 'echo "package test, line $LINENO failed: $BASH_COMMAND" >&2' ERR

[[ -f ${1:-} ]] || { echo "Usage: $0 PACKAGE.deb" >&2; exit 2; }
if [[ ${2:-} != inside ]]; then
  "$(dirname "$0")/../tools/install-packages.sh" deb-test
  exec timeout -k 5 120 unshare --mount "$0" "$(realpath "$1")" inside
fi

mount -t tmpfs none /run
mkdir /run/test
cp "$1" /run/test/tracerd.deb
cd /run/test
for directory in usr etc var; do
  mkdir $directory $directory-work
  mount -t overlay none -o "lowerdir=/$directory,upperdir=$directory,workdir=$directory-work" /$directory
done
[[ -e /sys/kernel/tracing/events ]] || mount -t tracefs none /sys/kernel/tracing
dpkg --path-include='/usr/share/*' --install tracerd.deb >/dev/null

# The main job.
tracerd -q --config /usr/share/tracerd/mem.pbtxt -- dd if=/dev/zero of=/dev/null bs=64M count=1 status=none
[[ $(tracerq query --format csv trace.pftrace \
  "select peak_anon >> 24 from process_memory join process using (upid) where name like 'dd%'") == *$'\n'4* ]]

# Another format.
echo 'sh-7 [000] 1.000000: cpu_idle: state=1 cpu_id=0' | tracerq export --format perfetto - -o text.pftrace
[[ $(tracerq text text.pftrace) == *'cpu_idle: state=1 cpu_id=0' ]]

# The unit, and its command with no more than its privileges.
unit=/lib/systemd/system/tracerd.service
[[ -z $(systemd-analyze verify $unit 2>&1) ]]
capabilities=$(sed -n 's/^CapabilityBoundingSet=//p' $unit | tr '[:upper:] ' '[:lower:],' | sed 's/cap_/+/g')
read -ra command < <(sed -n 's/^ExecStart=\(.*\) [$].*/\1/p' $unit)
mkdir /var/lib/tracerd
strace -f -qq -o calls setpriv --regid=tracerd --clear-groups --no-new-privs "--bounding-set=-all,$capabilities" \
  "${command[@]}" --config /usr/share/tracerd/oom-flight-recorder.pbtxt 2>service.log &
trap 'kill "$(head -n 1 calls | cut -d " " -f 1)" 2>/dev/null || true' EXIT
until grep -qs serving service.log; do kill -0 $!; sleep 0.05; done
chmod 777 .
setpriv --reuid=nobody --regid=tracerd --clear-groups \
  tracerd -q -t 200ms -o member.pftrace --compress zstd memory sched --stacks --stack-on sched_process_exit
tracerq info member.pftrace | grep sched_switch >/dev/null
kill "$(head -n 1 calls | cut -d ' ' -f 1)"
wait $!
# Prints the system calls that these calls and sets of calls stand for.
allowed_calls() {
  local name members
  for name in "$@"; do
    if [[ $name != @* ]]; then echo "$name" && continue; fi
    mapfile -t members < <(systemd-analyze syscall-filter "$name" | sed -n 's/^ *\([@a-z_][^ ]*\)$/\1/p')
    allowed_calls "${members[@]:1}"
  done
}
read -ra filter < <(sed -n 's/^SystemCallFilter=//p' $unit)
allowed_calls "${filter[@]}" >allowed
sed -n '/execve("\/usr\/bin\/tracerd/,$s/^[0-9]* *\([a-z_0-9]*\)(.*/\1/p' calls | sort -u >used
grep -qx memfd_create used
if grep -vxFf allowed used >&2; then false; fi

# The history's unit, and its command as its user. The group can read what that writes.
history_unit=/lib/systemd/system/tracerd-history.service
history=/var/lib/tracerd-history
[[ -z $(systemd-analyze verify $history_unit 2>&1) ]]
setting() { sed -n "s/^$1=//p" $history_unit; }
[[ $(id -gn "$(setting User)") == "$(setting Group)" ]]
[[ $(dpkg-query --show -f '${Conffiles}' tracerd) == *"$(setting EnvironmentFile | cut -c 2-) "* ]]
install -d -o "$(setting User)" -g "$(setting Group)" -m "$(setting StateDirectoryMode)" $history
# A service of its own, since the watch would record strace's signals without end.
"${command[@]}" 2>plain-service.log &
service=$!
trap 'kill $service 2>/dev/null || true' EXIT
until grep -qs serving plain-service.log; do kill -0 $service; sleep 0.05; done
read -ra command < <(setting ExecStart | sed 's/ [$].*//')
setpriv "--reuid=$(setting User)" "--regid=$(setting Group)" --clear-groups --no-new-privs "${command[@]}" &
watch=$!
until [[ $(tracerd status) == *"(user $(id -u "$(setting User)")): recording"* ]]; do kill -0 $watch; sleep 0.05; done
kill $watch
wait $watch
kill $service
wait $service
setpriv --reuid=nobody --regid=tracerd --clear-groups tracerq info $history >/dev/null
grep -q KilledForMemory /usr/share/tracerd/alerts.yml

for program in tracerd tracerq; do
  zcat /usr/share/man/man1/$program.1.gz | groff -man -ww -Tascii -P-cbou >$program.txt 2>warnings
  [[ ! -s warnings ]]
done
grep -q -e --rotate-size tracerd.txt
grep -q -e --fail-above tracerq.txt
grep -q -e --on-finding tracerq.txt

grep -q Apache /usr/share/doc/tracerd/NOTICE
grep -q 'Permission is hereby granted' /usr/share/doc/tracerd/third-party/libjs-dygraphs

# shellcheck source=tools/package/completion.sh
. /usr/share/bash-completion/completions/tracerd
completions() {
  COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
  _tracerd "$1" "${@: -1}" "${@: -2:1}"
  echo "${COMPREPLY[*]}"
}
[[ $(completions tracerd --rotate-s) == --rotate-size ]]
[[ $(completions tracerd signal/signal_g) == signal/signal_generate ]]
[[ $(completions tracerq rep) == report ]]
[[ $(completions tracerq query --format c) == csv ]]
[[ $(completions tracerq to) == top ]]
[[ $(completions tracerq watch --on) == --on-finding ]]
[[ $(completions tracerq report --fail-on l) == leak ]]

dpkg --purge tracerd >/dev/null
[[ ! -e /usr/bin/tracerd && ! -e /etc/default/tracerd-history && -s $history/history.db ]]
echo "The package works."
