---
scenario_control_planes: 1
scenario_workers: 1
kube_pod_subnets: 2001:db8:100::/56
kube_service_subnets: 2001:db8:200::/112
