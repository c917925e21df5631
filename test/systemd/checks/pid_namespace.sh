# shellcheck shell=bash
# A member in a PID namespace follows its command through the host's service, and gets only that.

check() {
  systemctl start tracerd
  workload signals 100000 10 &
  local bystander=$!
  unshare --pid --fork --mount-proc setpriv --reuid=member --regid=member --init-groups \
    tracerd -c /usr/share/tracerd/mem.pbtxt -o inside.pftrace --follow -- \
    sh -c 'workload signals 3 0; workload hold 16 1500'
  kill $bystander

  expect_signals inside.pftrace 3
  expect_rows inside.pftrace "select peak_anon >> 24 from process_memory join process using (upid)
    where cmdline = 'workload hold 16 1500'" 1
}
