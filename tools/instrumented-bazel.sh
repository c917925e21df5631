#!/usr/bin/env bash
# Bazel for the one build that serves both the sanitizers' tests and the short run of the fuzzers.
# It is made to be quick to compile, and has a server of its own, so it can run beside another build.
# Its programs are in out/instrumented/bazel-bin/.
# Usage: tools/instrumented-bazel.sh build|test ARGUMENT...
set -euo pipefail
cd "$(dirname "$0")/.."

tools/install-packages.sh build test fuzz
place=$PWD/out/instrumented
bazel=(bazel "--output_base=$place/bazel" --max_idle_secs=60)
mkdir -p "$place"

# Half of a file's time goes on the libraries' headers. Clang refuses this if the flags that matter
# differ from those of .bazelrc. The source is a system header, as Bazel allows no undeclared other.
everything=$(clang++ -M -x c++ - <<<'#include <bits/stdc++.h>' | grep -o '[^ ]*/stdc++\.h')
clang++ -std=c++20 -fPIC -fstack-protector -fvisibility=hidden \
  -fsanitize=address,undefined,fuzzer-no-link \
  -D_FILE_OFFSET_BITS=64 -D_GLIBCXX_ASSERTIONS -fpch-instantiate-templates \
  -include fmt/format.h -include gmock/gmock.h -x c++-header "$everything" -o "$place/libraries.pch"

options=(--config=instrumented "--symlink_prefix=$place/bazel-"
  --cxxopt=-include-pch "--cxxopt=$place/libraries.pch")
# The server has a session of its own, and the kernel may share the CPUs out by session first.
group=/proc/$("${bazel[@]}" info "${options[@]}" server_pid)/autogroup
[[ ! -w $group ]] || nice >"$group" || true
exec "${bazel[@]}" "$1" "${options[@]}" "${@:2}"
