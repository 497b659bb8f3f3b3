---
scenario_control_planes: 1
scenario_workers: 0
kube_maintenance_packages: true
kube_user_name: alice
kube_user_until: "{{ '%Y-%m-%d' | strftime(now().timestamp() + 7 * 86400) }}"
kube_user_kubeconfig_path: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/alice.conf"
kube_diagnose_path: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/diagnosis.tar.gz"
