# shellcheck shell=bash
# What the tests of the packages share. A test starts in an empty directory, and in a mount
# namespace of its own, so that its mounts end with it.

if [[ -z ${PACKAGES_TEST_DIRECTORY:-} ]]; then
  PACKAGES_TEST_DIRECTORY=$(mktemp -d)
  export PACKAGES_TEST_DIRECTORY
  trap 'rm -rf --one-file-system "$PACKAGES_TEST_DIRECTORY"' EXIT
  unshare --mount "$0" "$@"
  exit
fi

set -o errtrace
trap 'echo "${0##*/}, line $LINENO failed: $BASH_COMMAND" >&2' ERR
PROJECT=$(realpath "$(dirname "$0")/../..")
# shellcheck disable=SC2034
VERSION=$("$PROJECT/out/x86_64/tracerd" --version | cut -d ' ' -f 2)
cd "$PACKAGES_TEST_DIRECTORY" || exit
# shellcheck source=test/shell_helpers.sh
. "$PROJECT/test/shell_helpers.sh"

# Usage: mount_kernel_files ROOT
mount_kernel_files() {
  mount --mkdir -t proc none "$1/proc"
  mount --mkdir --rbind /sys "$1/sys"
  [[ -e $1$TRACING/events ]] || mount -t tracefs none "$1$TRACING"
}

# The main job, with the programs and the presets that are installed in ROOT.
# Usage: record_and_report ROOT
record_and_report() {
  mount_kernel_files "$1"
  chroot "$1" /usr/bin/tracerd -q --config /usr/share/tracerd/mem.pbtxt -t 500ms -o /tmp/trace
  chroot "$1" /usr/bin/tracerq report --all /tmp/trace | grep '^  page_cache ' >/dev/null
}

has_accounts() { grep -q '^tracerd:' "$1/etc/group" && grep -q '^tracerd-history:' "$1/etc/passwd"; }
