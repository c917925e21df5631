# Keeps a history of memory on each node, and serves its metrics on port 9835.
# docs/containers.md says how to get the image to the nodes.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: tracerd
spec:
  selector:
    matchLabels:
      app: tracerd
  template:
    metadata:
      labels:
        app: tracerd
    spec:
      # To see the node's processes, and through init the names of its pods.
      hostPID: true
      automountServiceAccountToken: false
      # It must not be evicted from the very node whose trouble it records.
      priorityClassName: system-node-critical
      tolerations:
        - operator: Exists
      containers:
        - name: watch
          image: localhost/tracerd:latest
          imagePullPolicy: IfNotPresent
          args: [watch, --listen, "0.0.0.0:9835"]
          ports:
            - {name: metrics, containerPort: 9835}
          resources:
            requests: {cpu: 10m, memory: 64Mi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            # Those of tracerd.service, which says what each is for.
            capabilities:
              drop: [ALL]
              add: [SYS_NICE, SYSLOG, SYS_PTRACE, DAC_READ_SEARCH, FOWNER, BPF, PERFMON]
            # The runtimes' profiles forbid perf_event_open, and writes to tracefs.
            seccompProfile: {type: Unconfined}
            appArmorProfile: {type: Unconfined}
          volumeMounts:
            - {name: tracefs, mountPath: /sys/kernel/tracing}
            - {name: cgroups, mountPath: /node/cgroup, readOnly: true}
            - {name: history, mountPath: /var/lib/tracerd-history}
            - {name: undo, mountPath: /run/tracerd}
            - {name: tmp, mountPath: /var/tmp}
      volumes:
        - {name: tracefs, hostPath: {path: /sys/kernel/tracing}}
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup}}
        - {name: history, hostPath: {path: /var/lib/tracerd-history, type: DirectoryOrCreate}}
        # What a killed recorder has left in tracefs is undone by the next.
        - {name: undo, hostPath: {path: /run/tracerd, type: DirectoryOrCreate}}
        - {name: tmp, emptyDir: {}}
