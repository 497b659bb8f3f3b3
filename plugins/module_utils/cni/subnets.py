"""A node's pod subnets, as the host-local plugin accepts them."""

from __future__ import annotations

import ipaddress
import re
from typing import Any

from .. import names
from ..errors import KubeError
from ..options import each, entries


def _subnet(text: object) -> ipaddress.IPv4Network | ipaddress.IPv6Network:
    address, _, length = str(text).partition("/")
    try:
        if not re.fullmatch(r"[1-9][0-9]{0,2}", length):
            raise ValueError
        given = ipaddress.ip_interface(f"{names.ip_address(address)}/{length}")
    except (KubeError, ValueError):
        raise KubeError(f"{text!r} is not a CIDR. Give one such as 10.244.1.0/24 or fd00:1::/64.") from None
    network = given.network
    if given.ip != network.network_address:
        raise KubeError(f"{text} has host bits set. The subnet it lies in is {network}.")
    if network.num_addresses < 4:
        raise KubeError(f"{text} has no room for a gateway and a pod. Give /{network.max_prefixlen - 2} or wider.")
    return network


def pod_subnets(values: Any) -> list[str]:
    """Return one or two subnets in canonical form, keeping their order."""
    networks = each(_subnet, entries(values))
    texts = [str(network) for network in networks]
    if not networks:
        raise KubeError("There is no subnet. Give one such as 10.244.1.0/24, or one for each IP family.")
    if len({network.version for network in networks}) < len(networks):
        raise KubeError(f"{', '.join(texts)} are too many. Give at most one IPv4 and one IPv6 subnet.")
    return texts
