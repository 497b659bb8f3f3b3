---
# Workers for a cluster that has its own CNI. Give kube_join_token from a vault.
kube_workers:
  hosts:
    gpu[1:2].example.org:
  vars:
    kube_api_endpoint: api.example.org:6443
    kube_join_ca_hash: sha256:8cb2de97839780a412b93877f8507ad6c94f73add17d5d7058e91741c9d5ec78
    kube_cni: external
    kube_node_taints: [nvidia.com/gpu:NoSchedule]
