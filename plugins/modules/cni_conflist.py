#!/usr/bin/python
"""Manages the CNI configuration of a bridge network."""

from __future__ import annotations

DOCUMENTATION = r"""
module: cni_conflist
short_description: Write the CNI configuration of a bridge network for pods
description:
  - Writes a CNI conflist of the C(bridge) plugin with C(host-local) addresses, followed by C(portmap).
  - The file is replaced atomically, and only if its meaning differs. Layout and the order of keys do not
    count.
  - A runtime loads only the first file of the directory, so the module reports any that sorts ahead.
  - It can check that the plugins are installed and speak the CNI version, and link them to a multi-call
    binary.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
options:
  path:
    description:
      - The file, whose name must end in C(.conflist). Missing directories are created with mode C(0755).
    type: path
    default: /etc/cni/net.d/10-baremetal.conflist
  pod_cidrs:
    description:
      - This node's pod subnets, at most one for each IP family. Required unless O(state=absent).
      - Check mode also accepts the placeholder that M(baremetal.kube.podcidr_wait) returns for subnets that
        are not known yet, and reports a change.
    type: list
    elements: str
  name:
    description: The name of the network. C(host-local) files its leases under it, so a new name forgets them.
    type: str
    default: baremetal
  bridge:
    description: The name of the bridge interface.
    type: str
    default: cni0
  mtu:
    description:
      - The MTU of the bridge and of pods. IPv6 needs at least 1280.
      - By default it is the MTU of O(interface).
    type: int
  interface:
    description:
      - The uplink whose MTU is taken when O(mtu) is unset.
      - By default it is the interface of the default route; with one for each IP family, that of the smaller
        MTU. A host without a default route gets 1500 and a warning.
    type: str
  ip_masq:
    description:
      - Whether the bridge plugin masquerades all traffic that leaves this node's subnet, which also hides pod
        addresses from pods on other nodes.
      - If V(false), pods reach the outside only through routes to the pod subnets or NAT set up elsewhere,
        as the C(baremetal.kube.cni) role does.
    type: bool
    default: false
  cni_version:
    description:
      - The version of the CNI specification, one of V(0.3.0), V(0.3.1), V(0.4.0), V(1.0.0) and V(1.1.0).
      - V(1.0.0) needs release 1.0 of the plugins, and V(1.1.0) needs release 1.6.
    type: str
    default: 1.0.0
  bin_dir:
    description:
      - The directory in which the runtime looks for plugins. If it is given, each plugin of the conflist must
        be there and support O(cni_version). In check mode a missing one is only a warning, since an earlier
        task may install it.
      - With O(multicall_binary) it defaults to C(/opt/cni/bin). With neither, plugins are not checked.
    type: path
  multicall_binary:
    description:
      - A program that acts as each plugin according to the name it is called by. C(bridge), C(host-local),
        C(portmap) and C(loopback) in O(bin_dir) become symbolic links to it before the conflist is written.
      - It must exist. Links that lead to it are kept, and other links are replaced.
    type: path
  force_links:
    description:
      - Whether a real plugin binary is replaced by a link too. If V(false), it is kept with a warning.
    type: bool
    default: false
  on_shadow:
    description: What to do if another C(.conf), C(.conflist) or C(.json) file sorts ahead of O(path).
    type: str
    choices:
      warn: Write the file, warn, and return the other as RV(shadowed_by).
      fail: Fail before anything is written, naming the other.
      move: Write the file, then add C(.disabled) to the name of each other. No file is overwritten.
    default: warn
  mode:
    description: The permissions of the file, as V("0644") or V(u=rw,go=r).
    type: raw
    default: "0644"
  state:
    description:
      - Whether the file exists. V(absent) leaves the directory, the plugins and the bridge as they are.
    type: str
    choices: [present, absent]
    default: present
notes:
  - Pods that already run keep their addresses and MTU. After a change of subnet, new pods fail until the old
    address is taken off the bridge.
seealso:
  - module: baremetal.kube.podcidr_wait
"""

EXAMPLES = r"""
- name: Give pods addresses of both families, and refuse to be hidden by another network
  baremetal.kube.cni_conflist:
    pod_cidrs: [10.244.1.0/24, "fd00:10:244:1::/64"]
    bin_dir: /opt/cni/bin
    on_shadow: fail

- name: Use the plugins that come with k3s, over a tunnel
  baremetal.kube.cni_conflist:
    pod_cidrs: [10.42.3.0/24]
    interface: wg0
    multicall_binary: /var/lib/rancher/k3s/data/current/bin/cni

- name: Make way for another CNI
  baremetal.kube.cni_conflist:
    state: absent
"""

RETURN = r"""
conflist:
  description: The content of the file. Empty with O(state=absent).
  returned: success
  type: dict
  sample:
    cniVersion: 1.0.0
    name: baremetal
    plugins:
      - type: bridge
        bridge: cni0
        isGateway: true
        ipMasq: false
        hairpinMode: true
        mtu: 1500
        ipam: {type: host-local, ranges: [[{subnet: 10.244.1.0/24}]], routes: [{dst: 0.0.0.0/0}]}
      - type: portmap
        capabilities: {portMappings: true}
shadowed_by:
  description: The file that the runtime loads instead of O(path), or null if there is none.
  returned: success
  type: str
  sample: /etc/cni/net.d/05-cilium.conflist
moved:
  description: The new path of each file that O(on_shadow=move) renamed, by its old path.
  returned: success
  type: dict
  sample: {/etc/cni/net.d/05-cilium.conflist: /etc/cni/net.d/05-cilium.conflist.disabled}
paths:
  description: The files and links that changed.
  returned: always
  type: list
  elements: str
actions:
  description: The links that were made and the files that were moved, in words.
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

from ..module_utils.cni.install import ARGUMENT_SPEC, converge
from ..module_utils.runner import run_module


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), converge)


if __name__ == "__main__":
    main()
