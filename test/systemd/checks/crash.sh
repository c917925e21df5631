# shellcheck shell=bash
# With the example of /etc/default/tracerd, a panic is a trace and an incident after the next boot.

check() {
  sed -i 's|^#\(TRACERD_OPTIONS="--persistent"\)|\1|' /etc/default/tracerd
  systemctl enable --now tracerd tracerd-history
  wait_for_watch
}

after_reset() {
  wait_for_watch
  watch_has_said '^crash: The machine went down .* "sysrq triggered crash"'
  wait_for test -s /var/lib/tracerd/crash.0001.pftrace
  tracerd status | grep 'persistent.*recording'
  as member tracerd recover -o member.pftrace
  expect_rows member.pftrace "select kind, name from boot_end, process where pid = 1" panic,/sbin/init
  as member tracerq report "$HISTORY" --format json | grep 'went down.*Its trace is'
  tracerq report /var/lib/tracerd 2>warnings | grep 'went down'
  fails grep rings warnings
}
