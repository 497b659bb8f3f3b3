---
kube_version: 1.34.3
kube_api_vip: 10.0.0.10
kube_admin_kubeconfig_path: ~/.kube/production.conf
kube_kubelet_config:
  maxPods: 150
