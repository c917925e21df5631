# shellcheck shell=bash
# An upgrade restarts the services only if they run. Removal stops them, and a purge leaves no unit
# behind, but keeps the history.

upgrade() { dpkg --install /test/tracerd.deb; }

check() {
  [[ $(dpkg-query --show -f '${Installed-Size}' tracerd) -gt 0 ]]
  upgrade
  [[ $(unit_property ActiveState) == inactive ]]

  remember_tracefs
  systemctl enable --now tracerd
  local service
  service=$(service_pid)
  upgrade
  service_is_not "$service"
  systemctl is-enabled tracerd
  [[ $(watch_property ActiveState) == inactive ]]

  systemctl enable --now tracerd-history
  wait_for_watch
  local watch
  watch=$(watch_property MainPID)
  upgrade
  wait_for_watch "$watch"

  # The running service has not read this yet. It must not leave the package half installed.
  echo 'TRACERD_OPTIONS="--config /etc/missing.pbtxt"' >/etc/default/tracerd
  upgrade
  [[ $(unit_property ActiveState) != active ]]
  # The watch keeps trying, and brings the service back with it.
  echo >/etc/default/tracerd
  wait_for_watch

  start running "${SIGNALS[@]}"
  service=$(service_pid) watch=$(watch_property MainPID)
  apt-get remove -y tracerd
  [[ ! -e /proc/$service && ! -e /proc/$watch ]]
  expect_same_tracefs
  [[ $(unit_property LoadState) == not-found ]]

  dpkg --purge tracerd
  [[ -z $(find /etc -name 'tracerd*') ]]
  [[ -s $HISTORY/history.db ]]
}
