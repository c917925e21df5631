#!/usr/bin/env bash
# Gathers what checks/kubernetes.sh needs: a kubelet, our image, an image of BusyBox, and the
# DaemonSet's pod. Debian has no kubelet, so that takes micromamba.
# Usage: test/systemd/prepare_node.sh DIRECTORY GUEST_CACHE
set -euo pipefail
directory=$1 cache=$2

if [[ ! -x $cache/kubernetes/bin/kubelet ]]; then
  command -v micromamba >/dev/null || { echo "$0: micromamba is not on PATH. It installs the kubelet." >&2 && exit 1; }
  micromamba create --yes --quiet --prefix "$cache/kubernetes" --override-channels --channel conda-forge \
    kubernetes-node=1.31 >&2
fi
install -D -t "$directory" "$cache/kubernetes/bin/kubelet"
cp "$(tools/build-packages.sh x86_64 image)" "$directory/tracerd.tar"

# It also stands in for the sandbox's image, which only has to sleep.
tools/install-packages.sh packages-test
layout=$directory/layout
umoci init --layout "$layout"
umoci new --image "$layout:latest"
umoci insert --rootless --image "$layout:latest" "$cache/bin/busybox" /busybox
umoci config --image "$layout:latest" --config.entrypoint /busybox --config.cmd sleep --config.cmd 1000000
tar -cf "$directory/busybox.tar" -C "$layout" blobs index.json oci-layout
rm -r "$layout"

# Without an API server, the kubelet takes only plain pods. The guest has no network for pods.
{
  printf '%s\n' 'apiVersion: v1' 'kind: Pod' 'metadata: {name: tracerd, namespace: monitoring}'
  sed -n '/^    spec:/,$s/^    //p' config/daemonset.yml
  echo '  hostNetwork: true'
} >"$directory/tracerd.yml"
