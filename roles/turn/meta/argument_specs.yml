---
argument_specs:
  main:
    short_description: Give the nodes of a play's batch a drained turn
    description: >-
      For a play of your own with C(serial). Each node is locked and drained, gets the packages, tasks and reboot that
      the variables of the playbook C(maintain) ask for, and is uncordoned once a trial pod works on it.
    author: The baremetal.kube maintainers
    examples: |
      - name: Update the firmware
        hosts: kube_workers
        serial: 1
        roles:
          - role: baremetal.kube.turn
            vars:
              kube_before_node_tasks: firmware.yml
              kube_maintenance_reboot: always
    options: {}
