#!/usr/bin/env bash
# Packs WORK/root as the archive of an OCI image with one layer, and prints its path.
# Usage: tools/package/make-image.sh ARCHITECTURE VERSION WORK
set -euo pipefail
architecture=$1 version=$2 work=$3
root=$work/root layout=$work/layout name=localhost/tracerd:latest

pack() { tar -c --sort=name --owner=0 --group=0 --numeric-owner "$@"; }
digest_of() { echo "sha256:$(sha256sum <"$1" | cut -d ' ' -f 1)"; }

# Stores standard input, and prints its descriptor. Usage: add_blob TYPE
add_blob() {
  local digest
  cat >"$work/blob"
  digest=$(digest_of "$work/blob")
  install -D -m 644 "$work/blob" "$layout/blobs/${digest/://}"
  jq -n --arg type "application/vnd.oci.image.$1" --arg digest "$digest" \
    --argjson size "$(stat -c %s "$work/blob")" '{mediaType: $type, $digest, $size}'
}

mkdir -p "$root"/{dev,proc,run,sys,var/lib}
install -d -m 1777 "$root"/{tmp,var/tmp}
# With these, `top` shows more than ASCII, and TZ takes the name of a place.
tar -c -C / usr/lib/locale/C.utf8/LC_CTYPE usr/share/zoneinfo | tar -x -C "$root"
rm -rf "$root"/usr/share/zoneinfo/{localtime,posix,right}
install -m 644 /usr/share/doc/tzdata/copyright "$root/usr/share/doc/tracerd/third-party/tzdata"

pack -f "$work/layer.tar" -C "$root" .
layer=$(gzip -n <"$work/layer.tar" | add_blob layer.v1.tar+gzip)
config=$(jq -n --arg architecture "${architecture/x86_64/amd64}" --arg version "$version" \
  --arg created "$(date -u +%FT%TZ)" --arg layer "$(digest_of "$work/layer.tar")" '{
    $created, $architecture, os: "linux",
    config: {
      Entrypoint: ["/usr/bin/tracerq"],
      Env: ["PATH=/usr/bin", "LANG=C.UTF-8"],
      Labels: {"org.opencontainers.image.version": $version}
    },
    rootfs: {type: "layers", diff_ids: [$layer]}
  }' | add_blob config.v1+json)
manifest=$(jq -n --argjson config "$config" --argjson layer "$layer" '{
    schemaVersion: 2, mediaType: "application/vnd.oci.image.manifest.v1+json", $config, layers: [$layer]
  }' | add_blob manifest.v1+json)

echo '{"imageLayoutVersion": "1.0.0"}' >"$layout/oci-layout"
jq --arg name $name '{schemaVersion: 2, manifests: [
    . + {annotations: {"org.opencontainers.image.ref.name": $name, "io.containerd.image.name": $name}}
  ]}' <<<"$manifest" >"$layout/index.json"
# Docker's own index, for the versions that do not read OCI's.
jq -n --arg name $name --argjson config "$config" --argjson layer "$layer" '
  def file: "blobs/" + (.digest | sub(":"; "/"));
  [{Config: ($config | file), RepoTags: [$name], Layers: [$layer | file]}]' >"$layout/manifest.json"

package=out/$architecture/tracerd-image.tar
pack -f "$package" -C "$layout" blobs index.json manifest.json oci-layout
echo "$package"
