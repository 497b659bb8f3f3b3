---
argument_specs:
  main:
    short_description: Give the nodes a pod network
    description: >-
      In bridge mode, installs masquerade and the unit that keeps the routes between nodes, and writes the CNI
      configuration. It then waits for the node to be Ready and for a trial pod to work.
    author: The baremetal.kube maintainers
    options:
      kube_cni:
        description: >-
          C(bridge) for nodes on one layer 2 network, C(cilium), or C(external) to leave the network to another CNI.
        type: raw
        default: bridge
      kube_cni_mtu:
        description: The pods' MTU. Unset, it is that of the node's interface.
        type: raw
      kube_cni_masquerade:
        description: Whether to masquerade pod traffic that leaves the cluster.
        type: raw
        default: true
      kube_cni_move_conflicts:
        description: Whether to rename the CNI configurations that would be loaded in place of ours.
        type: raw
        default: false
      kube_cni_multicall_binary:
        description: A binary on the host that holds all plugins. They become links to it, and none is downloaded.
        type: raw
      kube_ready_timeout:
        description: Seconds to wait for the pod CIDR, and again for the node to be Ready.
        type: raw
        default: 180
