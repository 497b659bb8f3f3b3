---
scenario_control_planes: 1
scenario_workers: 0
kube_pod_subnets: 198.18.0.0/16
kube_service_subnets: 198.19.0.0/16
