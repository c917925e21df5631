#!/usr/bin/env bash
# Runs clang-tidy on several files as if they were one, since it spends most of its time on the
# libraries' headers, which they share. Their private names may clash then. So the files that are
# complained of are checked again in smaller groups, and only a verdict on one file alone counts.
# Usage: tools/tidy-together.sh GENERATED_HEADERS_DIRECTORY FILE...
set -euo pipefail

generated=$1
shift
status=0

# The delay passes over the libraries' templates that a file does not use, which saves a sixth.
flags=(-std=c++20 -fdelayed-template-parsing -ferror-limit=0 -I. -isystem "$generated"
  -isystem /usr/include/traceevent -isystem /usr/include/tracefs)
tidy() {
  clang-tidy --quiet --config-file=.clang-tidy "$1" -- "${flags[@]}" \
    2> >(grep -v 'warnings\? generated' >&2)
}

# misc-unused-using-decls does not look at a file that is included.
may_have_unused_using() {
  local name
  while read -r name; do
    (($(sed -E 's/"([^"\\]|\\.)*"//g; s|//.*||' "$1" | grep -cw "$name") > 1)) || return 0
  done < <(sed -nE 's/^ *using [[:alnum:]_:]*::(\w+);.*/\1/p' "$1")
  return 1
}

# Prints the files that a run over all of them complains of, or whose headers it complains of.
find_suspects() {
  local whole output blamed file parts suspects=()
  whole=$(mktemp -p "$generated" --suffix .cc)
  printf '#include "%s"  // NOLINT(bugprone-suspicious-include)\n' "$@" >"$whole"
  if output=$(tidy "$whole" 2>&1); then return; fi
  blamed=$(sed -nE 's/^(\.\/)?([^ :]+):[0-9]+:[0-9]+: error: .*/\2/p' <<<"${output//"$PWD/"/}")
  for file in "$@"; do
    parts=$(clang++ -MM "${flags[@]}" "$file" | tr ' ' '\n' | sed 's|^\./||') || parts=$blamed
    if grep -qxF "$blamed" <<<"$parts"; then suspects+=("$file"); fi
  done
  # After a crash, or with an error in a library's header, it may be any of them.
  if ((${#suspects[@]} == 0)) || grep -q ^/ <<<"$blamed"; then suspects=("$@"); fi
  printf '%s\n' "${suspects[@]}"
}

check() {
  local file found suspects
  if (($# <= 2)); then
    for file in "$@"; do tidy "$file" || status=1; done
    return
  fi
  found=$(find_suspects "$@")
  [[ -n $found ]] || return 0
  mapfile -t suspects <<<"$found"
  local half=$((${#suspects[@]} / 2))
  check "${suspects[@]:0:half}"
  check "${suspects[@]:half}"
}

together=()
for file in "$@"; do
  if may_have_unused_using "$file"; then check "$file"; else together+=("$file"); fi
done
check "${together[@]}"
exit $status
