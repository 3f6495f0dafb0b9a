# The manifests of driver.mjs, for docs/guides/check-a-chart.md. They have one mistake on purpose: the DaemonSet
# mounts the kubelet's folder without mount propagation.
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: { name: folders.example.com }
spec: { attachRequired: false }
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: { name: folders }
provisioner: folders.example.com
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: folders-controller, namespace: folders }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: folders-controller }
rules:
  - { apiGroups: [''], resources: [persistentvolumes], verbs: [get, list, watch, create, patch, delete] }
  - { apiGroups: [''], resources: [persistentvolumeclaims], verbs: [get, list, watch, update] }
  - { apiGroups: [''], resources: [events], verbs: [create, patch] }
  - { apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [get, list, watch] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: folders-controller }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: folders-controller }
subjects:
  - { kind: ServiceAccount, name: folders-controller, namespace: folders }
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: folders-controller, namespace: folders }
spec:
  selector:
    matchLabels: { app: folders-controller }
  template:
    metadata:
      labels: { app: folders-controller }
    spec:
      serviceAccountName: folders-controller
      containers:
        - name: driver
          image: example.com/my-driver:1.0.0
          args: ['--endpoint=unix:///csi/csi.sock', --data=/data]
          volumeMounts:
            - { name: socket, mountPath: /csi }
            - { name: data, mountPath: /data }
        - name: provisioner
          image: example.com/csi-provisioner:v5.3.0
          args: [--csi-address=/csi/csi.sock]
          volumeMounts:
            - { name: socket, mountPath: /csi }
      volumes:
        - { name: socket, emptyDir: {} }
        - { name: data, hostPath: { path: /srv/folders } }
---
apiVersion: apps/v1
kind: DaemonSet
metadata: { name: folders-node, namespace: folders }
spec:
  selector:
    matchLabels: { app: folders-node }
  template:
    metadata:
      labels: { app: folders-node }
    spec:
      hostNetwork: true
      containers:
        - name: driver
          image: example.com/my-driver:1.0.0
          args: ['--endpoint=unix:///csi/csi.sock', --data=/data]
          securityContext: { privileged: true }
          volumeMounts:
            - { name: socket, mountPath: /csi }
            - { name: data, mountPath: /data }
            - name: pods
              mountPath: /var/lib/kubelet/pods
        - name: registrar
          image: example.com/csi-node-driver-registrar:v2.17.0
          args:
            - --csi-address=/csi/csi.sock
            - --kubelet-registration-path=/var/lib/kubelet/plugins/folders.example.com/csi.sock
          volumeMounts:
            - { name: socket, mountPath: /csi }
            - { name: registration, mountPath: /registration }
      volumes:
        - name: socket
          hostPath: { path: /var/lib/kubelet/plugins/folders.example.com, type: DirectoryOrCreate }
        - { name: data, hostPath: { path: /srv/folders } }
        - { name: pods, hostPath: { path: /var/lib/kubelet/pods } }
        - { name: registration, hostPath: { path: /var/lib/kubelet/plugins_registry } }
