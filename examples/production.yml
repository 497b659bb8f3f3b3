---
# Three control planes behind a virtual IP, with data disks, Pod Security, OpenID Connect and Cilium.
# Encrypted Secrets, the audit log and backups are the defaults, so they need no variable.
all:
  vars:
    kube_version: 1.37.4
    kube_api_vip: 10.0.0.10
    kube_admin_kubeconfig_path: ~/.kube/production.conf
    kube_kubelet_profile: hardened
    kube_kubelet_root_dir: /data/kubelet
    kube_containerd_root_dir: /data/containerd
    kube_pod_security:
      level: restricted
      exempt_namespaces: [storage]
    kube_authentication:
      jwt:
        - issuer: {url: "https://login.example.org", audiences: [kubernetes]}
          claimMappings:
            username: {claim: sub, prefix: "oidc:"}
            groups: {claim: groups, prefix: "oidc:"}
    kube_manifests:
      - apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: operators}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
        subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: "oidc:operators"}]
    kube_cni: cilium
    kube_cilium_version: 1.19.1
kube_control_plane:
  hosts:
    cp[1:3].example.org:
kube_workers:
  hosts:
    w[1:9].example.org:
