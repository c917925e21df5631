# shellcheck shell=bash
# A kubelet and containerd run the DaemonSet's pod, from our image. Another pod fills a volume in
# memory and is killed at its limit. The finding, `top` and the metrics name it, also once it has gone.
# A pod that is stopped on a full node was probably evicted, and one on a node with room was not.

# shellcheck disable=SC2034 # wait_for reads it.
PATIENCE=200
MANIFESTS=/run/manifests
VICTIM=shop/web-node/uploader
# The large pod leaves less than the 100 MiB at which the kubelet evicts.
ROOM_FOR_PODS_MIB=290

start_node() {
  cat >/etc/containerd/config.toml <<'END'
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/busybox:latest"
containerd.runtimes.runc = {runtime_type = "io.containerd.runc.v2", options = {SystemdCgroup = false}}
END
  systemctl start containerd
  ctr -n k8s.io images import /test/node/tracerd.tar
  ctr -n k8s.io images import --base-name localhost/busybox /test/node/busybox.tar

  mkdir -p $MANIFESTS
  touch /etc/hosts
  cat >kubelet.yml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
staticPodPath: $MANIFESTS
authentication: {webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
enableServer: false
makeIPTablesUtilChains: false
resolvConf: ""
kubeReserved: {memory: $(($(awk '/^MemTotal/ { print $2 }' /proc/meminfo) - ROOM_FOR_PODS_MIB * 1024))Ki}
END
  systemd-run --unit=kubelet /test/node/kubelet "--config=$PWD/kubelet.yml" --hostname-override=node
}

stop_node() {
  journalctl --unit=kubelet --unit=containerd >node.log
  cp -rL /var/log/pods pod-logs || true
  systemctl stop kubelet
  # Its runtime may delete a killed task first.
  ctr -n k8s.io tasks list --quiet | xargs -r ctr -n k8s.io tasks delete --force || true
  systemctl stop containerd
}

start_victim() {
  cat >$MANIFESTS/web.yml <<'END'
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  hostNetwork: true
  restartPolicy: Never
  terminationGracePeriodSeconds: 1
  containers:
    - name: uploader
      image: localhost/busybox:latest
      imagePullPolicy: Never
      args: [sh, -c, "while /busybox head -c 1048576 /dev/zero; do /busybox sleep 0.3; done >/spool/uploads"]
      resources: {limits: {memory: 64Mi}}
      volumeMounts: [{name: spool, mountPath: /spool}]
    - name: sidecar
      image: localhost/busybox:latest
      imagePullPolicy: Never
  volumes: [{name: spool, emptyDir: {medium: Memory}}]
END
}

# Its tmpfs takes no more than the room for pods, less those 100 MiB.
start_large_pod() {
  cat >$MANIFESTS/search.yml <<'END'
apiVersion: v1
kind: Pod
metadata: {name: search, namespace: shop}
spec:
  hostNetwork: true
  terminationGracePeriodSeconds: 1
  containers:
    - name: indexer
      image: localhost/busybox:latest
      imagePullPolicy: Never
      args: [sh, -c, "/busybox head -c 188743680 /dev/zero >/index/terms; exec /busybox sleep 1000"]
      volumeMounts: [{name: index, mountPath: /index}]
  volumes: [{name: index, emptyDir: {medium: Memory}}]
END
}

pod_has_said() { cat /var/log/containers/tracerd-node_monitoring_watch-*.log | tee watch.txt | grep -e "$1"; }

has_metric() {
  local connection
  exec {connection}<>/dev/tcp/127.0.0.1/9835 || return
  printf 'GET /metrics HTTP/1.0\r\n\r\n' >&$connection
  cat <&$connection >metrics.txt
  exec {connection}<&-
  grep -e "$1" metrics.txt
}

# As the manual's line for `kubectl debug` runs it.
ask_now() {
  ctr -n k8s.io run --rm --privileged --with-ns pid:/proc/1/ns/pid \
    --mount type=bind,src=/,dst=/host,options=rbind localhost/tracerd:latest debugger tracerq now "$@"
}

check() {
  trap stop_node EXIT
  start_node
  cp /test/node/tracerd.yml $MANIFESTS
  wait_for slowly pod_has_said "watching, into $HISTORY"
  start_victim
  wait_for slowly pod_has_said " kill: $VICTIM reached its 64.0 MiB limit"
  grep "was $VICTIM:/spool/uploads on tmpfs.*working set was .* of tmpfs files" watch.txt
  fails grep warning watch.txt
  ask_now --cgroup monitoring/tracerd-node/watch >now.txt
  grep 'tracerq.* heap' now.txt

  rm $MANIFESTS/web.yml
  wait_for slowly fails compgen -G '/var/log/containers/web-*'
  wait_for slowly has_metric "^tracerd_program_kills_total{.*container=\"$VICTIM\",cause=\"cgroup_limit\"} [1-9]"
  COLUMNS=10000 tracerq report "$HISTORY" --cgroup $VICTIM >report.txt
  grep "$VICTIM reached its" report.txt
  tracerq top --at now | cat >top.txt
  grep "$VICTIM" top.txt
  fails pod_has_said evicted

  # The kubelet now wants to evict. It never does to a pod from a file, but stops it in the same way.
  start_large_pod
  wait_for slowly has_metric '^tracerd_cgroup_working_set_bytes{.*shop/search-node/indexer.*} 1\(89\|9.\)......$'
  rm $MANIFESTS/search.yml
  wait_for slowly pod_has_said ' kill: shop/search-node was probably evicted'
  grep 'evicted.*working set was 18... MiB.* of tmpfs files' watch.txt
}
