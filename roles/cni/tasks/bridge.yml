---
- name: Converge routes and masquerade
  baremetal.kube.pod_network:
    pod_cidrs: "{{ _kube_pod_cidrs }}"

- name: Write the CNI configuration
  baremetal.kube.cni_conflist:
    path: /etc/cni/net.d/10-baremetal.conflist
    pod_cidrs: "{{ _kube_pod_cidrs }}"
    mtu: "{{ _kube_plan.node.cni.mtu or omit }}"
    interface: "{{ _kube_plan.node.interface }}"
    bin_dir: "{{ omit if ansible_check_mode and _kube_new_plugins | length > 0 else '/opt/cni/bin' }}"
    multicall_binary: "{{ _kube_plan.node.cni.multicall_binary or omit }}"
    on_shadow: "{{ _kube_plan.node.cni.on_shadow }}"
  vars:
    # In check mode these are not there to be asked.
    _kube_new_plugins: "{{ _kube_binaries.paths | default([]) | select('match', '/opt/cni/bin/') | list }}"
