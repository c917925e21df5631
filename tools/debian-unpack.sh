#!/usr/bin/env bash
# Unpacks Debian packages of any architecture into a directory, without installing them.
# Usage: tools/debian-unpack.sh ARCHITECTURE DIRECTORY PACKAGE...
# PACKAGE+ stands for that package's dependencies whose names start with "linux-", and theirs.
# DEBIAN_SUITES names other suites than this machine's, such as "bullseye bullseye-security".
set -euo pipefail

tools=$(dirname "$(realpath "$0")")
architecture=$1
destination=$(realpath -m "$2")
shift 2

state=${TRACERD_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tracerd}/apt-$architecture${DEBIAN_SUITES:+-${DEBIAN_SUITES// /+}}
mkdir -p "$state/lists/partial" "$state/debs" "$destination"
cd "$state/debs"
exec 9>"$state/lock"
flock 9
apt=(-o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
  -o "Dir::State::Lists=$state/lists" -o Dir::State::Status=/dev/null -o "Dir::Cache=$state"
  -o "APT::Sandbox::User=$(id -un)" -o Acquire::Retries=3)

if [[ -n ${DEBIAN_SUITES:-} ]]; then
  for suite in $DEBIAN_SUITES; do
    # An old release's lists are no longer renewed.
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg check-valid-until=no]" \
      "$("$tools/debian-mirror.sh" "$suite") $suite main"
  done >"$state/sources.list"
  apt+=(-o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=/dev/null)
fi

# Debian drops a kernel from its archive when the next one comes, so the lists must be fresh.
if [[ -z $(find "$state" -maxdepth 1 -name updated -mmin -720) ]]; then
  apt-get "${apt[@]}" update -qq >&2
  touch "$state/updated"
fi

kernel_dependencies() {
  local package
  for package in $(apt-cache "${apt[@]}" depends -i "$1" | awk '$2 ~ /^linux-/ { print $2 }'); do
    [[ $package == linux-image-* || $package == linux-headers-* ]] || continue
    # Headers can depend on their image, which is large and is asked for by name.
    [[ ${package:0:11} == "${1:0:11}" ]] || continue
    echo "$package"
    kernel_dependencies "$package"
  done
}

packages=()
for wanted in "$@"; do
  if [[ $wanted == *+ ]]; then
    mapfile -t -O "${#packages[@]}" packages < <(kernel_dependencies "${wanted%+}")
  else
    packages+=("$wanted")
  fi
done
((${#packages[@]})) || { echo "Debian has no $* for $architecture" >&2; exit 1; }

for package in "${packages[@]}"; do
  version=$(apt-cache "${apt[@]}" show --no-all-versions "$package" | sed -n 's/^Version: //p')
  stamp=$destination/.unpacked-$package-$version
  [[ ! -e $stamp ]] || continue
  apt-get "${apt[@]}" download -qq "$package" >&2
  dpkg-deb -x "${package}_${version/:/%3a}"_*.deb "$destination"
  touch "$stamp"
done
echo "${packages[*]}"
