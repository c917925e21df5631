# shellcheck shell=bash
# A member of the group records other users' processes, with names and sizes. Nobody else may.

holds_its_memory() { (($(awk '/^RssAnon/ { print $2 }' "/proc/$1/status") >= 32 * 1024)); }

check() {
  systemctl start tracerd

  # It is idle from before the recording, so its name and size can only come from /proc.
  setpriv --reuid=outsider workload hold 32 300000 &
  local holder=$!
  wait_for holds_its_memory $holder
  as member tracerd -c /usr/share/tracerd/mem.pbtxt -o member.pftrace -- workload hold 16 1500
  kill $holder

  [[ $(stat -c %U member.pftrace) == member ]]
  local sizes="select cmdline, uid, peak_anon >> 24 from process_memory join process using (upid)"
  expect_rows member.pftrace "$sizes where pid = $holder" "workload hold 32 300000,$(id -u outsider),2"
  expect_rows member.pftrace "$sizes where cmdline like 'workload hold 16%'" \
    "workload hold 16 1500,$(id -u member),1"

  fails as outsider tracerd -t 100ms -o outsider.pftrace sched
  fails as outsider tracerd -t 100ms -o outsider.pftrace --socket /run/tracerd/control sched 2>refusal
  grep 'admits root and the members' refusal
  [[ ! -s outsider.pftrace ]]
}
