---
# Refreshing routes passes over the hosts that have not joined.
_kube_on_bridge: >-
  {{ _kube_plan.node.cni.mode == 'bridge' and (_kube_plan.node.is_member or not _kube_routes_only | default(false)) }}
