# shellcheck shell=bash
# The examples in /etc/default/tracerd-history work inside the unit, and bad usage is not tried again.

DEFAULTS=/etc/default/tracerd-history
COLLECTOR=/var/lib/prometheus/node-exporter

scrape() (
  exec 3<>/dev/tcp/127.0.0.1/9835
  printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3
  cat <&3
)

check() {
  # As Debian's node_exporter leaves it, and then the commands that the file gives.
  install -d $COLLECTOR
  sed -n 's/^#   //p' $DEFAULTS | sh -e
  # The guest has no curl. This one shows that the command has the network, and can be killed for memory.
  cat >/usr/local/bin/curl <<END
#!/bin/bash -e
: <>/dev/tcp/127.0.0.1/9835
cat /proc/self/oom_score_adj - >$HISTORY/posted
echo "posted to \${*: -1}"
END
  chmod +x /usr/local/bin/curl
  local examples
  examples=$(sed -n 's/^#TRACERD_HISTORY_OPTIONS="\(.*\)"$/\1/p' $DEFAULTS | tr '\n' ' ')
  echo "TRACERD_HISTORY_OPTIONS=\"$examples\"" >>$DEFAULTS
  systemctl start tracerd-history
  wait_for_watch

  overfill_service
  rm /dev/shm/uploads
  wait_for slowly watch_has_said 'posted to https://alerts.example.com/memory'
  cp "$HISTORY/posted" .
  [[ $(<posted) == $'0\n{"kind":"kill"'* ]]
  local counted='tracerd_kills_total{cause="cgroup_limit"} 1'
  wait_for slowly as outsider grep -xF "$counted" $COLLECTOR/tracerd.prom
  scrape >scraped
  grep -xF "$counted" scraped

  echo 'TRACERD_HISTORY_OPTIONS=--no-such-flag' >$DEFAULTS
  systemctl restart tracerd-history || true
  # If it were to restart, this would be "activating".
  wait_for systemctl is-failed tracerd-history
  [[ $(watch_property NRestarts) == 0 ]]
  rm -r /var/lib/prometheus /usr/local/bin/curl
}
