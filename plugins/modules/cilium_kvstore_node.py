#!/usr/bin/python
"""Registers a node in Cilium's key-value store."""

from __future__ import annotations

DOCUMENTATION = r"""
module: cilium_kvstore_node
short_description: Register a node in Cilium's etcd key-value store
description:
  - Publishes the node at C(cilium/state/nodes/v1/CLUSTER/NAME) over TLS, and returns the local node
    configuration that follows from it. Warns that Cilium needs restarting if a primary CIDR changes.
  - It is for a Cilium that is installed with an etcd of its own. By default Cilium has none, and uses
    CiliumNodes only.
  - An omitted or empty option keeps the live value. Writes are conditional, and keep the key's lease.
    A key that the module creates has no lease.
  - Cilium's operator deletes the key, a minute after a write, if the node has neither a CiliumNode nor a running
    agent pod. Create the CiliumNode first, with M(baremetal.kube.cilium_node).
  - In check mode the module looks once and does not wait. What depends on a reply to a join, or on
    certificate files that do not exist yet, is V((known after apply\)).
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
requirements:
  - etcd 3.4 or later
options:
  endpoints:
    description: The members of etcd, as C(https://HOST:PORT). The first that answers is used, without a proxy.
    type: list
    elements: str
    required: true
  ca_file:
    description: The PEM file, on the host, of the authority that signed etcd's certificate.
    type: path
    required: true
  cert_file:
    description:
      - The PEM file of the client certificate. It is required unless O(username) is set.
      - Without O(username), an etcd with user authentication takes its common name for the user.
    type: path
  key_file:
    description: The PEM file of the client certificate's key. It may be the same as O(cert_file).
    type: path
  username:
    description: The etcd user to log in as.
    type: str
  password:
    description: The password of O(username).
    type: str
  tls_server_name:
    description: The name to expect in etcd's certificate, if it is not the endpoint's host.
    type: str
  node_name:
    description: The node's name, which ends its key.
    type: str
    required: true
  cluster_name:
    description: Cilium's name for the cluster.
    type: str
    default: default
  cluster_id:
    description: Cilium's number for the cluster, up to 511. A new record has 0 by default.
    type: int
  labels:
    description: Labels to lay over the record's.
    type: dict
  authoritative:
    description:
      - Rebuild an existing record as a new one would be built, clearing what is omitted, and replace a value
        that is not a record. Keys that the module does not know stay.
    type: bool
    default: false
  internal_ips:
    description: The node's C(InternalIP) addresses, one of each IP family at most.
    type: list
    elements: str
  external_ips:
    description: The node's C(ExternalIP) addresses, one of each IP family at most.
    type: list
    elements: str
  router_ips:
    description: The addresses of C(cilium_host), which replace the record's C(CiliumInternalIP) entries.
    type: list
    elements: str
  health_ips:
    description: The record's C(IPv4HealthIP) and C(IPv6HealthIP).
    type: list
    elements: str
  pod_cidrs:
    description: The allocation CIDRs. In each enabled family the first is primary and the rest secondary.
    type: list
    elements: str
  encryption_key:
    description: The record's C(EncryptionKey), an index from 0 (off) to 255.
    type: int
  wireguard_public_key:
    description: The record's C(WireguardPubKey).
    type: str
  enable_ipv4:
    description: Whether IPv4 allocation CIDRs are used.
    type: bool
    default: true
  enable_ipv6:
    description: Whether IPv6 allocation CIDRs are used.
    type: bool
    default: true
  ipv4_service_range:
    description: V(auto), or an IPv4 CIDR to return as an auxiliary prefix.
    type: str
    default: auto
  ipv6_service_range:
    description: V(auto), or an IPv6 CIDR to return as an auxiliary prefix.
    type: str
    default: auto
  ipam_mode:
    description: Cilium's IPAM mode. V(eni), V(azure) and V(alibabacloud) turn the local node route off.
    type: str
    default: cluster-pool
    choices: [cluster-pool, cluster-pool-v2, kubernetes, multi-pool, crd, delegated-plugin, eni, azure,
              alibabacloud]
  enable_local_node_route:
    description: Whether Cilium routes the node's own allocation CIDRs, where O(ipam_mode) allows it.
    type: bool
    default: true
  timeout:
    description:
      - Seconds for which publishing is retried. With V(0) it is tried once.
      - A rejected certificate or a refused request fails at once.
    type: float
    default: 900
  interval:
    description: Seconds between tries, and between looks for the reply to a join.
    type: float
    default: 1
  join:
    description:
      - First ask for an identity at C(cilium/state/noderegister/v1/NAME), as an external workload does.
        Cilium 1.18 removed this handshake.
      - The reply overrides the cluster's name and ID, the labels, and the primary CIDRs that it carries.
        A reply that is already there is used; delete its key to ask again.
    type: bool
    default: false
  join_timeout:
    description: Seconds to wait for the reply in each try.
    type: float
    default: 90
  join_tries:
    description: How often to ask before failing.
    type: int
    default: 50
seealso:
  - module: baremetal.kube.cilium_node
"""

EXAMPLES = r"""
- name: Publish this node
  baremetal.kube.cilium_kvstore_node:
    endpoints: [https://10.0.0.1:2379, https://10.0.0.2:2379]
    ca_file: /var/lib/cilium/etcd/ca.crt
    cert_file: /var/lib/cilium/etcd/tls.crt
    key_file: /var/lib/cilium/etcd/tls.key
    node_name: worker-1
    internal_ips: [10.0.0.11]
    pod_cidrs: [10.244.1.0/24]
  register: published

- name: Join as an external workload, giving up after about a minute
  baremetal.kube.cilium_kvstore_node:
    endpoints: [https://10.0.0.1:2379]
    ca_file: /var/lib/cilium/etcd/ca.crt
    cert_file: /var/lib/cilium/etcd/tls.crt
    key_file: /var/lib/cilium/etcd/tls.key
    node_name: vm-1
    join: true
    join_timeout: 20
    join_tries: 3
"""

RETURN = r"""
key:
  description: Where the node is published.
  returned: success
  type: str
  sample: cilium/state/nodes/v1/default/worker-1
node:
  description: The record as stored, with keys such as C(Cluster) and C(NodeIdentity). Empty if check mode
    cannot know it.
  returned: success
  type: dict
local_config:
  description: The local node configuration. The module does not apply it to the host.
  returned: success
  type: dict
  contains:
    ipv4_primary_cidr:
      description: The first IPv4 allocation CIDR, or null.
      type: str
    ipv4_secondary_cidrs:
      description: The other IPv4 allocation CIDRs.
      type: list
      elements: str
    ipv6_primary_cidr:
      description: The first IPv6 allocation CIDR, or null.
      type: str
    ipv6_secondary_cidrs:
      description: The other IPv6 allocation CIDRs.
      type: list
      elements: str
    auxiliary_prefixes:
      description: The service ranges that are not V(auto).
      type: list
      elements: str
    enable_local_node_route:
      description: Whether the local node route is on.
      type: bool
actions:
  description: The keys that were written.
  returned: always
  type: list
  elements: str
  sample: [create cilium/state/nodes/v1/default/worker-1]
paths:
  description: No file changes, so this is empty.
  returned: always
  type: list
  elements: str
restarts:
  description: Empty. Restarting Cilium after a warning is up to you.
  returned: always
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.cilium.kvstore import ARGUMENT_SPEC, register
from ..module_utils.runner import run_module


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), register)


if __name__ == "__main__":
    main()
