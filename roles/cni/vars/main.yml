---
# Refreshing routes passes over the hosts that have not joined.
_kube_on_bridge: >-
  {{ _kube_plan.node.cni.mode == 'bridge' and (_kube_plan.node.is_member or not _kube_routes_only | default(false)) }}
# A live node's turn does not wait for them, and neither does check mode for a new node.
_kube_pod_cidrs: >-
  {{ (_kube_podcidr.pod_cidrs if _kube_podcidr.pod_cidrs is defined and _kube_in_turn is not defined
      else _kube_plan.node.cni.predicted_cidrs) if _kube_on_bridge | bool else [] }}
