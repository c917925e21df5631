#!/usr/bin/env bash
# Runs clang-format, clang-tidy, shellcheck, ESLint, flake8 and mypy on the given files, or on all of them.
# LINT_IS_AFTER_BUILD=1 takes the generated headers as they are, and so never waits for Bazel's lock.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/install-packages.sh build test lint

files=("$@")
((${#files[@]})) || mapfile -t files < <(git ls-files)
matching() { printf '%s\n' "${files[@]}" | { grep -E "$1" || true; }; }

matching '\.(c|cc|h)$' | xargs -r clang-format --dry-run --Werror
matching '\.sh$|^\.ci/run$' | xargs -r shellcheck --external-sources
matching '\.js$' | NODE_PATH=/usr/share/nodejs xargs -r eslint --format unix
matching '\.py$' | xargs -r flake8 --max-line-length 100
# Debian has no pyspark to take types from.
matching '^tools/.*\.py$' | xargs -r mypy --strict --ignore-missing-imports --cache-dir out/mypy

# Tests link the recorder and tracerq together, and the linker would merge two types of one name.
mapfile -t headers < <(git ls-files '*.h' ':!test/guest/module' ':!probes/bpf')
awk '
  FNR == 1 { is_nested = 0 }
  /^namespace [a-z_:]+ \{/ { is_nested = $2 != "tracerd" }
  /^\}  \/\/ namespace/ { is_nested = 0 }
  !is_nested && sub(/^(struct|class|enum class) /, "") && /^[A-Za-z]+ [{:]/ {
    if ($1 in file_of) { print FILENAME ": " file_of[$1] " has a type " $1 " too"; has_failed = 1 }
    file_of[$1] = FILENAME
  }
  END { exit has_failed }' "${headers[@]}"

[[ -n ${LINT_IS_AFTER_BUILD:-} ]] || bazel build --noshow_progress //protos:generated_headers
# A copy, since a build may go on meanwhile.
generated=$(mktemp -d)
trap 'rm -rf "$generated"' EXIT
mkdir "$generated/protos"
cp bazel-bin/protos/*.h "$generated/protos"
# A line for each group. Tests have the heaviest headers in common, and the top folders reuse names.
matching '\.cc$' | awk -F / '{
    kind = $1 ($0 ~ /_test\.cc$/)
    group = kind " " int(count[kind] / 20)
    count[kind]++
    files[group] = files[group] " " $0
  }
  END { for (group in files) print files[group] }' |
  xargs -r -P "$(nproc)" -L 1 tools/tidy-together.sh "$generated"
