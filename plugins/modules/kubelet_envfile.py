#!/usr/bin/python
"""Manages the kubelet's flags in a systemd environment file."""

from __future__ import annotations

DOCUMENTATION = r"""
module: kubelet_envfile
short_description: Write validated kubelet flags to a systemd environment file
description:
  - Sets one variable of an C(EnvironmentFile) to the kubelet's flags, one for each name, sorted.
  - Values are quoted for both of systemd's parsers, so that a unit with C($VARIABLE) in C(ExecStart) passes
    exactly what was given, spaces, quotes, backslashes and dollar signs included.
  - Other variables and comments in the file are kept. A file that already yields the same arguments is left
    alone, however it is quoted. Otherwise it is replaced atomically.
  - The module does not restart the kubelet.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
options:
  path:
    description:
      - The file. Missing directories are created with mode C(0700).
      - The upstream packages read C(/etc/default/kubelet) (deb) or C(/etc/sysconfig/kubelet) (rpm).
    type: path
    required: true
  variable:
    description: The variable that holds the flags. Whatever it held before is replaced.
    type: str
    default: KUBELET_EXTRA_ARGS
  kubernetes_version:
    description:
      - The kubelet's version, such as V(1.34.3) or V(v1.34.3). Flags that it no longer has are refused.
      - If unset, flags that no supported version has are refused, and those removed since get a warning.
    type: raw
  node_name:
    description: The name of the Node, for C(--hostname-override).
    type: str
  node_ips:
    description:
      - The node's addresses, for C(--node-ip). At most one for each IP family, the primary one first.
    type: list
    elements: str
  address:
    description: The address on which the kubelet listens, for C(--address).
    type: str
  labels:
    description:
      - Labels for C(--node-labels). Those that would stop a kubelet from starting, such as
        C(node-role.kubernetes.io/worker), are refused.
    type: dict
  taints:
    description:
      - Taints for C(--register-with-taints), in this order. They apply only when the Node is first
        registered.
      - Each is C(key=value:Effect), C(key:Effect), or a mapping of C(key), C(value) and C(effect).
        The effect is V(NoSchedule), V(PreferNoSchedule) or V(NoExecute).
    type: list
    elements: raw
  register_with_taints:
    description: If V(false), O(taints) are checked but not written.
    type: bool
    default: true
  runtime:
    description: The container runtime, whose usual socket becomes C(--container-runtime-endpoint).
    type: str
    choices:
      containerd: Uses C(unix:///var/run/containerd/containerd.sock).
      crio: Uses C(unix:///var/run/crio/crio.sock).
  cri_socket:
    description:
      - The runtime's socket, as a path or a C(unix://) URL. It wins over O(runtime).
      - With neither, the flag is left out.
    type: str
  resolv_conf:
    description:
      - The resolver file for pods, for C(--resolv-conf). An absolute path, V(omit) or V(auto).
      - V(auto) gives C(/run/systemd/resolve/resolv.conf) if that exists and systemd-resolved runs, because
        pods cannot reach its loopback stub. Otherwise it leaves the flag out.
    type: str
    default: auto
  cloud_provider:
    description: V(external) or empty, for C(--cloud-provider). V(external) wins over O(extra_args).
    type: str
  extra_args:
    description:
      - More flags, by name, with or without the leading dashes. They win over flags from the other options.
      - A value is text, a number or a boolean. A list is joined with commas, and a mapping becomes
        C(key=value) pairs, or C(signal<quantity) for eviction thresholds. Control characters are refused.
    type: dict
  secret_args:
    description:
      - Internal. The module's action moves the flags of O(extra_args) that may hold a secret here, so that
        Ansible does not log them.
    type: str
  mode:
    description:
      - The permissions of the file, as V("0644") or V(u=rw,go=r).
      - By default C(0644), but a file that also holds other variables keeps the permissions it has.
        With a flag that may hold a secret, only the owner's permissions stay.
    type: raw
  state:
    description: V(absent) removes the variable, and the file too if nothing else is left in it.
    type: str
    choices: [present, absent]
    default: present
notes:
  - The kubelet deprecates the flags of O(address), O(taints), O(runtime), O(cri_socket) and O(resolv_conf) in
    favour of the configuration fields C(address), C(registerWithTaints), C(containerRuntimeEndpoint) and
    C(resolvConf). Prefer those where you manage its configuration, as the C(baremetal.kube.kubelet) role
    does.
  - C(--manifest-url-header), C(--storage-driver-password), and a C(--manifest-url) with a login or a query may
    hold a secret. Their values stay out of the diff, the result and Ansible's logs. Every user of the host can still
    read them on the kubelet's command line, so prefer the fields C(staticPodURLHeader) and C(staticPodURL).
"""

EXAMPLES = r"""
- name: Set the flags of a dual-stack node
  baremetal.kube.kubelet_envfile:
    path: /etc/default/kubelet
    kubernetes_version: 1.34.3
    node_name: worker-1
    node_ips: [10.0.0.11, "fd00::11"]
    labels:
      topology.kubernetes.io/zone: rack-1
    taints:
      - dedicated=gpu:NoSchedule
    extra_args:
      max-pods: 200
      system-reserved: {cpu: 500m, memory: 1Gi}
  notify: Restart kubelet

- name: Remove them again
  baremetal.kube.kubelet_envfile:
    path: /etc/default/kubelet
    state: absent
"""

RETURN = r"""
flags:
  description: The arguments that the kubelet receives from the variable, sorted, with secrets masked. Empty with
    O(state=absent).
  returned: success
  type: list
  elements: str
  sample: [--hostname-override=worker-1, --max-pods=200]
paths:
  description: The file, if it changed.
  returned: always
  type: list
  elements: str
actions:
  description: Changes other than to the file. Always empty.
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

from ..module_utils.kubelet.envfile import ARGUMENT_SPEC, converge
from ..module_utils.runner import run_module


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), converge)


if __name__ == "__main__":
    main()
