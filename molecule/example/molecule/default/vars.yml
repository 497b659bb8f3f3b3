---
scenario_control_planes: 1
scenario_workers: 0
# These would lead to the real cluster, or change its kubeconfig. Null unsets them.
kube_admin_kubeconfig_path: null
kube_api_endpoint: null
kube_api_kubeconfig: null
kube_api_vip: null
kube_etcd_external: null
kube_join_token: null
