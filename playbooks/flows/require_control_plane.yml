---
# A play that matches no host succeeds, and a backup that was never taken must not.
- name: Check that the run has a control plane
  hosts: >-
    {{ '!all' if query('ansible.builtin.inventory_hostnames', 'kube_control_plane')
                 | intersect(query('ansible.builtin.inventory_hostnames', ansible_limit | default('all')))
       or ansible_limit | default('') is search('@')
       else undef(hint='This run has no host of kube_control_plane. Check -i and --limit.') }}
  strategy: linear
  gather_facts: false
  tasks: []
