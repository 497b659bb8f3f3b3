---
- name: Converge masquerade and routes
  baremetal.kube.converge:
    role: cni
    pod_cidrs: "{{ _kube_pod_cidrs }}"

- name: Write the CNI configuration
  baremetal.kube.cni_conflist:
    path: /etc/cni/net.d/10-baremetal.conflist
    pod_cidrs: "{{ _kube_pod_cidrs }}"
    mtu: "{{ _kube_plan.node.cni.mtu or omit }}"
    interface: "{{ _kube_plan.node.interface }}"
    bin_dir: "{{ omit if _kube_run.is_check and _kube_new_plugins | length > 0 else '/opt/cni/bin' }}"
    multicall_binary: "{{ _kube_plan.node.cni.multicall_binary or omit }}"
    on_shadow: "{{ _kube_plan.node.cni.on_shadow }}"
  when: _kube_on_bridge | bool and (_kube_due is not defined or 'conflist' in _kube_due)
  vars:
    # In check mode these are not there to be asked.
    _kube_new_plugins: "{{ _kube_binaries.paths | default([]) | select('match', '/opt/cni/bin/') | list }}"
