# shellcheck shell=bash
# An upgrade restarts the service only if it runs. Removal stops it, and a purge leaves no unit behind.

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

  # The running service has not read this yet. It must not leave the package half installed.
  echo 'TRACERD_OPTIONS="--config /etc/missing.pbtxt"' >/etc/default/tracerd
  upgrade
  [[ $(unit_property ActiveState) == failed ]]
  echo >/etc/default/tracerd
  systemctl start tracerd

  start running "${SIGNALS[@]}"
  service=$(service_pid)
  apt-get remove -y tracerd
  [[ ! -e /proc/$service ]]
  expect_same_tracefs
  [[ $(unit_property LoadState) == not-found ]]

  dpkg --purge tracerd
  [[ -z $(find /etc -name 'tracerd*') ]]
}
