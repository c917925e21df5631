#!/usr/bin/env bash
# Installs the .deb in a new root of Debian 11, whose glibc is older than the build's, and uses it.
set -euo pipefail
# shellcheck source=test/packages/helpers.sh
. "$(dirname "$0")/helpers.sh"

# shellcheck disable=SC2016
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sort -u | sed -n 1p)
[[ -n $mirror ]] || { echo "apt knows no mirror of Debian: run apt-get update" >&2 && false; }
debootstrap --variant=minbase bullseye root "$mirror" >debootstrap.log 2>&1 || { tail debootstrap.log >&2 && false; }
grep -q '^11\.' root/etc/debian_version

cp "$PROJECT/out/x86_64/tracerd_${VERSION}_amd64.deb" root/tmp/tracerd.deb
chroot root dpkg --install /tmp/tracerd.deb >/dev/null
has_accounts root
record_and_report root
chroot root tracerd -q memory -o /tmp/dd -- dd if=/dev/zero of=/dev/null bs=64M count=1 status=none
[[ $(chroot root tracerq query --format csv /tmp/dd \
  "select peak_anon >> 24 from process_memory join process using (upid) where name like 'dd%'") == *$'\n'4* ]]

chroot root dpkg --purge tracerd >/dev/null
[[ ! -e root/usr/bin/tracerq && ! -e root/etc/default/tracerd ]]
