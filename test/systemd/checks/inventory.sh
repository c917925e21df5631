# shellcheck shell=bash
# Inventories have the files that the unit's own mounts hide, under the administrator's names. They
# leave the directories' access times as they were, and say what they cannot see.

# Usage: fill FILE
fill() { head -c 2M /dev/zero >"$1"; }

# Usage: expect_listed TRACE NAME
expect_listed() {
  expect_rows "$1" "select distinct size >> 20 from memory_inventory where name = '$2'" 2
}

# A service with a /tmp of its own, and in it one file that is closed, one open and one deleted.
start_neighbour() {
  systemd-run --unit=neighbour --property=PrivateTmp=yes --uid=outsider bash -ec '
    cd /tmp
    tee closed open deleted < <(head -c 2M /dev/zero) >/dev/null
    exec 3<open 4<deleted
    rm deleted
    touch /dev/shm/neighbour-is-ready
    exec sleep 1000'
  wait_for test -e /dev/shm/neighbour-is-ready
}

clean_up() {
  systemctl stop tracerd neighbour
  umount /tmp /var/tmp /home /run/user/{1000,1001} /mnt /mnt
  rm -r /dev/shm/{file,neighbour-is-ready} /run/user/file
}

check() {
  local directory file
  trap clean_up EXIT
  for directory in /tmp /var/tmp /home /run/user/1000; do mount --mkdir -t tmpfs none $directory; done
  systemctl start tracerd
  start_neighbour
  # This one is younger than the service.
  mount --mkdir -t tmpfs -o uid=outsider,mode=700 none /run/user/1001
  local files=({/tmp,/var/tmp,/home,/dev/shm,/run/user,/run/user/1000,/run/user/1001}/file)
  for file in "${files[@]}"; do fill "$file"; done
  install -d -o outsider /tmp/old
  touch -d @1000 /tmp/old
  # The second covers the first.
  mount -t tmpfs none /mnt
  mount -t tmpfs none /mnt

  as member tracerd memory -t 100ms -o files.pftrace

  local private=(/tmp/systemd-private-*-neighbour.service-*/tmp)
  for file in "${files[@]}" "${private[0]}"/{closed,open,deleted}; do
    expect_listed files.pftrace "$file"
  done
  [[ $(stat -c %X /tmp/old) == 1000 ]]
  expect_rows files.pftrace \
    "select str_value from metadata where name = 'memory_note' and str_value like 'Inventories%'" \
    'Inventories lack files of a tmpfs at /mnt: it is hidden under a later mount.'
}
