---
argument_specs:
  main:
    short_description: Prepare the nodes for Cilium
    description: >-
      Removes the collection's bridge network and reconciles each node's CiliumNode. Cilium itself comes from its Helm
      chart.
    author: The baremetal.kube maintainers
    options:
      kube_cilium_node:
        description: Further options of the cilium_node module, such as C(ipam_mode).
        type: raw
