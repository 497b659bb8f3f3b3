---
# A play that matches no host succeeds. With --limit, not even localhost can say so, and the pattern must.
- name: Check that the inventory has nodes
  hosts: >-
    {{ '!all' if not query('baremetal.kube.start_refusal')
                 and (groups.kube_control_plane | default([]) or groups.kube_workers | default([]))
       else 'localhost:all' if groups.all or ansible_limit is not defined
       else undef(hint='The inventory has no host in kube_control_plane or kube_workers. Give it with -i.') }}
  strategy: linear
  gather_facts: false
  tasks:
    - name: Refuse an inventory without nodes # noqa: run-once[task]
      baremetal.kube.plan:
        step: no_hosts
      run_once: true
