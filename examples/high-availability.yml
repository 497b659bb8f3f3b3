---
# Three control planes behind a virtual IP, on dual stack, with a registry mirror.
all:
  vars:
    kube_version: 1.37.4
    kube_api_vip: 10.0.0.10
    kube_api_cert_sans: [api.example.org]
    kube_ip_family: dual
    kube_node_subnets: [10.0.0.0/24, "fd00:10::/64"]
    kube_kubelet_profile: hardened
    kube_kubelet_serving_csr: true
    kube_registries:
      docker.io:
        mirrors: [https://mirror.example.org]
    kube_kubeadm_patches:
      - kind: ClusterConfiguration
        apiServer:
          extraArgs:
            event-ttl: 6h
kube_control_plane:
  hosts:
    cp[1:3].example.org:
kube_workers:
  hosts:
    w[1:9].example.org:
