---
# In the order of the resources. Only the roles with something to do are loaded.
- name: Prepare the operating system
  ansible.builtin.include_role:
    name: baremetal.kube.host
    rolespec_validate: false
  when: "'host' in _kube_roles"

- name: Install the binaries
  ansible.builtin.include_role:
    name: baremetal.kube.binaries
    rolespec_validate: false
  when: "'binaries' in _kube_roles"

- name: Converge containerd
  ansible.builtin.include_role:
    name: baremetal.kube.containerd
    rolespec_validate: false
  when: "'containerd' in _kube_roles"

- name: Converge the kubelet
  ansible.builtin.include_role:
    name: baremetal.kube.kubelet
    rolespec_validate: false
  when: "'kubelet' in _kube_roles"
