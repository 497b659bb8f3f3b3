---
scenario_control_planes: 1
scenario_workers: 1
scenario_hosts: "{{ lookup('ansible.builtin.env', 'KUBE_TEST_HOSTS') or playbook_dir ~ '/../lab' }}"
kube_bundle_path: "{{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/bundle.tar"
kube_bundle_extra_images: ["{{ scenario_image }}"]
