#!/usr/bin/env bash
# Prints where this machine's apt would find one of Debian's suites.
# Usage: tools/debian-mirror.sh SUITE
set -euo pipefail

own_suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
[[ $1 != *-security ]] || own_suite+=-security
# shellcheck disable=SC2016
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' "Release: $own_suite" | sed -n 1p)
[[ -n $mirror ]] || { echo "apt has no source for $own_suite, so none is known for $1" >&2; exit 1; }
echo "$mirror"
