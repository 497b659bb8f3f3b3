#!/usr/bin/python
"""Waits for a Node's pod subnets."""

from __future__ import annotations

DOCUMENTATION = r"""
module: podcidr_wait
short_description: Wait until a Kubernetes Node has its pod subnets
description:
  - Waits for a kubeconfig to be written, then watches a Node until the control plane gives it pod subnets,
    and returns them. IPv4, IPv6 and dual stack all work. A Node that has them returns at once.
  - The wait outlasts a dropped watch, an expired resource version, a restart of the API server and
    credentials that change. At the deadline the error gives the last cause, such as a missing Node, an
    unassigned CIDR, denied access or an unreachable server.
  - In check mode the module looks once and does not wait. If the subnets cannot be known yet, it returns
    V((known after apply\)) for them, which M(baremetal.kube.cni_conflist) accepts in check mode.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes.read_only
requirements:
  - PyYAML or C(kubectl) on the host, unless the kubeconfig is JSON or as kubeadm writes it
options:
  kubeconfig:
    description:
      - The kubeconfig on the host, whose current context is used. While it is missing, empty or incomplete,
        the wait goes on.
      - Its user needs a client certificate or a token, and the right to list and watch the Node.
        The kubelet's own credentials do. A user with C(exec), C(auth-provider) or impersonation is refused.
      - Only its C(proxy-url) sends requests through a proxy. Variables such as C(HTTPS_PROXY) are ignored.
    type: path
    default: /etc/kubernetes/kubelet.conf
  node_name:
    description:
      - The name of the Node.
      - If unset, it is the environment variable C(NODE_NAME), or else that key in O(env_file).
    type: str
  env_file:
    description:
      - A file of C(KEY=value) lines in systemd's format, read only if the name is not found otherwise.
    type: path
  timeout:
    description:
      - Seconds for the whole wait, that for the kubeconfig included. With V(0) the module looks once.
    type: float
    default: 180
  interval:
    description: Seconds before trying again after a failure or a closed watch. A healthy watch does not poll.
    type: float
    default: 2
seealso:
  - module: baremetal.kube.cni_conflist
"""

EXAMPLES = r"""
- name: Wait for this node's pod subnets
  baremetal.kube.podcidr_wait:
    node_name: worker-1
  register: node

- name: Give pods addresses from them
  baremetal.kube.cni_conflist:
    pod_cidrs: "{{ node.pod_cidrs }}"

- name: Wait on a k3s agent, whose name is in an environment file
  baremetal.kube.podcidr_wait:
    kubeconfig: /var/lib/rancher/k3s/agent/kubelet.kubeconfig
    env_file: /etc/default/node
    timeout: 600
"""

RETURN = r"""
pod_cidrs:
  description: The Node's pod subnets, at most one for each IP family, the primary one first.
  returned: success
  type: list
  elements: str
  sample: [10.244.1.0/24, "fd00:10:244:1::/64"]
pod_cidr:
  description: The first of RV(pod_cidrs).
  returned: success
  type: str
  sample: 10.244.1.0/24
node_name:
  description: The name of the Node, wherever it came from.
  returned: success
  type: str
  sample: worker-1
paths:
  description: The files that changed. Always empty.
  returned: always
  type: list
  elements: str
actions:
  description: Other changes. Always empty.
  returned: always
  type: list
  elements: str
restarts:
  description: The services that were restarted. Always empty; every module of the collection returns it.
  returned: always
  type: list
  elements: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.cni.podcidr import ARGUMENT_SPEC, wait
from ..module_utils.runner import run_module


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), wait)


if __name__ == "__main__":
    main()
