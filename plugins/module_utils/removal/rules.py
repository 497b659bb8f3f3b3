"""Removes the packet rules of kube-proxy, the kubelet and the CNI plugins, and no others."""

from __future__ import annotations

import functools
import json
import re

from ..system.changes import Changes
from ..system.commands import attempt, run

_CNI_TABLES = ("cni_hostport", "cni_plugins_masquerade")


def cleanup_script(saved: str, with_cni: bool = True) -> str:
    """Turn the output of iptables-save into input for `iptables-restore --noflush`."""
    script = []
    name = r"(?:KUBE|CNI)-[\w-]+" if with_cni else r"KUBE-[\w-]+"
    for table, body in re.findall(r"(?ms)^\*(\w+)$(.*?)^COMMIT$", saved):
        chains = re.findall(rf"(?m)^:({name}) ", body)
        jumps = re.findall(rf"(?m)^-A ((?!{name} ).* -[jg] {name})$", body)
        if chains:
            script += [f"*{table}", *(f"-D {rule}" for rule in jumps)]
            script += [f"-{verb} {chain}" for verb in "FX" for chain in chains] + ["COMMIT"]
    return "".join(f"{line}\n" for line in script)


def remove(changes: Changes, with_cni: bool) -> None:
    """The CNI plugins' rules are shared by all that use them, such as podman."""
    listing = attempt(["nft", "--json", "list", "tables"])
    for item in [] if listing.returncode else json.loads(listing.stdout)["nftables"]:
        table = item.get("table", {})
        if table.get("name") == "kube-proxy" or (with_cni and table.get("name") in _CNI_TABLES):
            command = ["nft", "delete", "table", table["family"], table["name"]]
            changes.do(" ".join(command), functools.partial(run, command))
    for tool in ("iptables", "ip6tables"):
        if script := cleanup_script(attempt([f"{tool}-save"]).stdout, with_cni):
            restore = functools.partial(run, [f"{tool}-restore", "--noflush", "--wait"], stdin=script)
            changes.do(f"remove the cluster's {tool} chains", restore)
