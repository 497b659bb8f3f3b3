---
argument_specs:
  main:
    short_description: Configure and run the kubelet
    description: >-
      Writes the unit, a drop-in and an env file, restarts the kubelet when it does not run on them, and checks its
      health and command line.
    author: The baremetal.kube maintainers
    options:
      kube_kubelet_config:
        description: Fields of the KubeletConfiguration, laid over the defaults.
        type: raw
      kube_kubelet_extra_args:
        description: Further flags, as a mapping from name to value.
        type: raw
      kube_node_labels:
        description: The Node's labels. One that is taken out of here is removed from the Node.
        type: raw
      kube_node_taints:
        description: >-
          The Node's taints, as C(key=value:Effect), C(key:Effect) or mappings. One that is taken out of here is
          removed from the Node.
        type: raw
      kube_node_provider_id:
        description: The Node's provider id.
        type: raw
      kube_resolv_conf:
        description: The resolver file for pods. Unset, it is the host's file that lists real upstream servers.
        type: raw
      kube_cloud_provider:
        description: C(external), for a cluster with a cloud controller manager.
        type: raw
      kube_kubelet_profile:
        description: >-
          C(hardened) asks for TLS 1.3, refuses anonymous requests and reserves resources. C(appliance) also does
          without iptables, hairpin and volume plugins.
        type: raw
        default: default
      kube_kubelet_root_dir:
        description: >-
          Where the kubelet keeps its pods' volumes, in place of C(/var/lib/kubelet). It cannot change on a live node.
        type: raw
