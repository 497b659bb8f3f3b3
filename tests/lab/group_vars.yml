---
# What a lab cluster needs, all through the collection's public variables.
kube_version: 1.34.3
kube_runc_version: 1.1.5
# The lab builds its downloads from the programs of Debian and conda-forge.
kube_checksums_from: site
kube_kubernetes_url: http://192.0.2.1:8080/kubernetes/release
kube_containerd_url: http://192.0.2.1:8080/containerd
kube_runc_url: http://192.0.2.1:8080/runc
kube_cni_plugins_url: http://192.0.2.1:8080/cni-plugins
kube_registries: "{{ lab_registries }}"
kube_pod_subnets: [198.18.0.0/16, "2001:db8:100::/56"]
kube_service_subnets: [198.19.0.0/16, "2001:db8:200::/112"]
kube_proxy_mode: nftables
# No backup is to begin in the middle of a test that compares disks.
kube_backup_schedule: "2199-01-01"
kube_kubeadm_patches: "{{ lab_kubeadm_patches }}"
kube_containerd_patches: "{{ lab_containerd_patches }}"

# For the molecule scenarios.
scenario_image: registry.k8s.io/lab/busybox:1

lab_registries:
  registry.k8s.io:
    mirrors: [http://192.0.2.1:5000]

lab_kubeadm_patches:
  - kind: ClusterConfiguration
    etcd:
      local:
        imageTag: 3.5.16-0
  # The conntrack table belongs to the machine that all lab hosts share.
  - kind: KubeProxyConfiguration
    conntrack:
      maxPerCore: 0

# Lab hosts lack CAP_SYS_RESOURCE.
lab_containerd_patches:
  - |
    [plugins."{{ lab_cri_plugin }}"]
    restrict_oom_score_adj = true
lab_cri_plugin: >-
  {{ 'io.containerd.grpc.v1.cri' if kube_containerd_version | default('2') is match('1') else 'io.containerd.cri.v1.runtime' }}
