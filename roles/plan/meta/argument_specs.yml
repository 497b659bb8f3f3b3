---
argument_specs:
  # Not main, whose spec Ansible would validate for each role that depends on this one. The plan checks them itself.
  check:
    short_description: Probe the hosts and check all input
    description: >-
      Every other role depends on this one, so it need not be listed. It changes nothing, and fails with the problems
      of all hosts in one message. Its variables concern more than one role.
    author: The baremetal.kube maintainers
    options:
      kube_version:
        description: >-
          The Kubernetes version, as C(1.37.4) or C(v1.37.4). A new cluster needs it. Unset, a node keeps its version,
          and a new node takes the cluster's.
        type: raw
      kube_ip_family:
        description: >-
          Chooses the default subnets, C(ipv4), C(ipv6) or C(dual). Unset, it follows the given subnets, else is
          C(ipv4).
        type: raw
      kube_pod_subnets:
        description: >-
          One CIDR, or one for each family. Unset, they are the live cluster's, else C(10.244.0.0/16) and
          C(fd00:10:244::/56).
        type: raw
      kube_service_subnets:
        description: >-
          One CIDR, or one for each family; the first sets the primary family. Unset, they are the live cluster's,
          else C(10.96.0.0/16) and C(fd00:10:96::/112).
        type: raw
      kube_api_endpoint:
        description: >-
          The API's C(host[:port]), such as a load balancer. Unset, it is the virtual IP, else the live cluster's,
          else the only control plane. A new value moves a live cluster.
        type: raw
      kube_api_kubeconfig:
        description: >-
          A kubeconfig on the controller, for the cluster-wide steps. Unset, they run on a reachable control plane.
        type: raw
      kube_inventory_is_slice:
        description: >-
          Whether this run sees only a part of the inventory, as a sliced AWX job does. Unset, it is true in such a
          job.
        type: raw
      kube_node_name:
        description: The name of the Node. Unset, it is the host name in lower case.
        type: raw
      kube_node_ips:
        description: >-
          The node's address, or one for each family. Unset, they are detected, unless the host is on several
          networks.
        type: raw
      kube_node_interface:
        description: The interface to take the node's addresses from.
        type: raw
      kube_node_subnets:
        description: The subnets to take the node's addresses from.
        type: raw
      kube_http_proxy:
        description: A proxy for packages, downloads and image pulls. The cluster's own addresses stay direct.
        type: raw
      kube_https_proxy:
        description: The proxy for HTTPS, if it is another one.
        type: raw
      kube_no_proxy:
        description: Further domains, addresses and CIDRs to reach directly.
        type: raw
      kube_service_timeout:
        description: Seconds that a service has to become healthy.
        type: raw
        default: 60
      kube_bundle_path:
        description: >-
          A bundle on the controller, a directory or a C(.tar) file. The bundle playbook writes it; the others install
          from it.
        type: raw
      kube_bundle_architectures:
        description: The architectures that the bundle playbook collects, C(amd64) and C(arm64).
        type: raw
        default: [amd64]
      kube_bundle_extra_images:
        description: Further images that the bundle playbook collects.
        type: raw
