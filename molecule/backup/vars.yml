---
scenario_control_planes: 1
scenario_workers: 0
kube_backup_path: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/backup"
kube_restore_path: "{{ kube_backup_path }}"
kube_restore_confirm: true
kube_recover_confirm: true
kube_rotate: certificates
