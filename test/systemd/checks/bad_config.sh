# shellcheck shell=bash
# A bad config fails the start, is named in the journal and is not tried again and again.

check() {
  echo 'no_such_field: 1' >/etc/bad.pbtxt
  echo 'TRACERD_OPTIONS="--config /etc/bad.pbtxt"' >/etc/default/tracerd
  fails systemctl start tracerd
  # If it were to restart, this would be "activating".
  [[ $(unit_property ActiveState) == failed && $(unit_property NRestarts) == 0 ]]
  service_output | grep no_such_field
}
