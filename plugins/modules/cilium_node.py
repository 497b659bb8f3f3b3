#!/usr/bin/python
"""Reconciles a node's CiliumNode."""

from __future__ import annotations

DOCUMENTATION = r"""
module: cilium_node
short_description: Create or update the CiliumNode of a Kubernetes Node
description:
  - Gives the CiliumNode its owner, labels and addresses from the Node, and the rest from the options.
  - It is safe beside a live agent. An omitted or empty option keeps the live value, and a write that meets
    another is redone from a fresh read, ten times at most. Fields that the cluster's CRD lacks are left out
    with a warning.
  - In check mode a missing kubeconfig or Node is taken as something that an earlier task will provide.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
requirements:
  - PyYAML or C(kubectl) on the host, unless the kubeconfig is JSON or as kubeadm writes it
options:
  kubeconfig:
    description:
      - The kubeconfig on the host. Its user needs C(get) on the Node, and C(get), C(create) and C(update) on
        C(ciliumnodes.cilium.io). A kubelet's credentials have the latter only if a role grants them.
      - If the user may not read the CRD, its fields are learned from the server's OpenAPI document.
    type: path
    default: /etc/kubernetes/kubelet.conf
  node_name:
    description: The name of the Node, which must exist, and so of the CiliumNode.
    type: str
    required: true
  ipam_mode:
    description:
      - The IPAM mode that Cilium is installed with. V(cluster-pool-v2) exists only before Cilium 1.15.
      - V(azure) takes the instance ID from the Node's C(spec.providerID). V(eni) and V(alibabacloud) need
        O(cloud_facts) or O(metadata_url), unless the object has an instance ID and is not rebuilt.
    type: str
    default: cluster-pool
    choices: [cluster-pool, cluster-pool-v2, kubernetes, multi-pool, crd, delegated-plugin, eni, azure,
              alibabacloud]
  authoritative:
    description:
      - Rebuild an existing object as a new one would be built. Owners, labels, addresses and the ENI or
        Alibaba Cloud section are replaced, and omitted health addresses, encryption key, pod CIDRs and
        thresholds are cleared. Use it only where no agent runs.
      - The operator's pools, other annotations and all other fields stay in either case.
    type: bool
    default: false
  auto_create:
    description: With V(false) the object is only read, and neither created nor updated.
    type: bool
    default: true
  on_missing_crd:
    description:
      - What to do if Cilium's Helm chart is not installed yet. V(warn) changes nothing, and returns
        RV(crd_installed=false).
    type: str
    default: fail
    choices: [fail, warn]
  internal_ips:
    description: C(InternalIP) addresses to list after the Node's own, at most one for each IP family.
    type: list
    elements: str
  external_ips:
    description: C(ExternalIP) addresses to list after the Node's own, at most one for each IP family.
    type: list
    elements: str
  router_ips:
    description: The C(CiliumInternalIP) of each IP family. It replaces a live one that the Node does not name.
    type: list
    elements: str
  health_ips:
    description: The address of the health endpoint in each IP family, for C(spec.health).
    type: list
    elements: str
  pod_cidrs:
    description:
      - Replaces C(spec.ipam.podCIDRs) in each IP family that it has. IPv4 is stored first.
      - Ignored in the two cluster-pool modes, where the operator assigns them. In mode V(kubernetes), an
        object that is rebuilt or has none gets the Node's by default.
    type: list
    elements: str
  encryption_key:
    description: The index of the IPsec key, up to 255; V(0) means off. It is not a secret.
    type: int
  wireguard_public_key:
    description: The node's WireGuard public key, for the annotation C(network.cilium.io/wg-pub-key).
    type: str
  netconf:
    description:
      - Cilium's CNI configuration, or a list that has it. Its sections C(ipam), C(eni), C(azure) and
        C(alibaba-cloud) override the spec. C(docs/cilium.md) lists the keys of each mode.
    type: dict
  netconf_path:
    description: A JSON file, on the host that runs the module, to read in place of O(netconf).
    type: path
  cloud_facts:
    description: The instance, in modes V(eni) and V(alibabacloud). These beat the metadata service.
    type: dict
    suboptions:
      instance_id:
        description: The instance's ID.
        type: str
      instance_type:
        description: The instance's type.
        type: str
      availability_zone:
        description: The instance's zone.
        type: str
      vpc_id:
        description: The ID of the instance's VPC.
        type: str
      cidr_block:
        description: The VPC's IPv4 range, on Alibaba Cloud only.
        type: str
  metadata_url:
    description:
      - The metadata service to ask for what O(cloud_facts) lacks. Without it, none is contacted.
      - It is usually C(http://169.254.169.254) on AWS and C(http://100.100.100.200) on Alibaba Cloud.
        Session tokens (IMDSv2) are used where offered. Proxy variables and redirects are not followed.
      - The service describes the host that runs the module, so do not delegate a task that sets this.
    type: str
seealso:
  - module: baremetal.kube.cilium_kvstore_node
"""

EXAMPLES = r"""
- name: Register a node, with the credentials of a control plane
  baremetal.kube.cilium_node:
    kubeconfig: /etc/kubernetes/admin.conf
    node_name: worker-1
  delegate_to: cp1

- name: Register an EC2 instance from its own metadata
  baremetal.kube.cilium_node:
    kubeconfig: /etc/cilium/registration.conf
    node_name: worker-2
    ipam_mode: eni
    metadata_url: http://169.254.169.254
    netconf:
      ipam: {pre-allocate: 16}
      eni: {first-interface-index: 1, subnet-tags: {role: pods}}
"""

RETURN = r"""
crd_installed:
  description: Whether the cluster has the CiliumNode CRD.
  returned: success
  type: bool
cilium_node:
  description: The object's C(spec), and of its C(metadata) the name, labels, annotations and owners. Empty
    if there is no object.
  returned: success
  type: dict
pod_cidrs:
  description: The object's C(spec.ipam.podCIDRs), whoever set them.
  returned: success
  type: list
  elements: str
  sample: [10.244.1.0/24]
wireguard_public_key:
  description: The key in the object's annotation, under its current or its old name. Empty if there is none.
  returned: success
  type: str
actions:
  description: The write that was made, if any.
  returned: always
  type: list
  elements: str
  sample: [create CiliumNode worker-1]
paths:
  description: Always empty, as the module writes no file.
  returned: always
  type: list
  elements: str
restarts:
  description: Always empty, as the module restarts no service.
  returned: always
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.cilium.node import ARGUMENT_SPEC, converge
from ..module_utils.runner import run_module


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), converge)


if __name__ == "__main__":
    main()
