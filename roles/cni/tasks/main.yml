---
- name: Set up the bridge network
  when: _kube_plan.node.cni.mode == 'bridge'
  block:
    - name: Route pod traffic
      ansible.builtin.import_tasks: routes.yml

    - name: Write the CNI configuration
      baremetal.kube.cni_conflist:
        path: /etc/cni/net.d/10-baremetal.conflist
        pod_cidrs: "{{ _kube_podcidr.pod_cidrs }}"
        mtu: "{{ _kube_plan.node.cni.mtu or omit }}"
        interface: "{{ _kube_plan.node.interface }}"
        bin_dir: /opt/cni/bin
        multicall_binary: "{{ _kube_plan.node.cni.multicall_binary or omit }}"
        on_shadow: "{{ _kube_plan.node.cni.on_shadow }}"
      register: _kube_conflist

    - name: Wait for the node to be Ready
      baremetal.kube.node_ready:
        node_name: "{{ _kube_plan.node.name }}"
        timeout: "{{ _kube_plan.node.cni.timeout }}"
