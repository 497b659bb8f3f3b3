---
- name: Write the kubelet's flags
  baremetal.kube.kubelet_envfile:
    path: "{{ _kube_plan.node.envfile.path }}"
    variable: "{{ _kube_plan.node.envfile.variable }}"
    kubernetes_version: "{{ _kube_plan.node.envfile.kubernetes_version }}"
    node_name: "{{ _kube_plan.node.envfile.node_name }}"
    node_ips: "{{ _kube_plan.node.envfile.node_ips }}"
    labels: "{{ _kube_plan.node.envfile.labels }}"
    resolv_conf: "{{ _kube_plan.node.envfile.resolv_conf }}"
    cloud_provider: "{{ _kube_plan.node.envfile.cloud_provider }}"
    extra_args: "{{ _kube_plan.node.envfile.extra_args }}"
  when: _kube_due is not defined or 'kubelet flags' in _kube_due

- name: Converge the kubelet's configuration and service
  baremetal.kube.converge:
    role: kubelet
