"""Asks the instance metadata service of AWS or Alibaba Cloud, at a URL that the user gave."""

from __future__ import annotations

import re
from typing import NamedTuple
from urllib.parse import quote

from ..clients import http
from ..clients.channel import Failed
from ..errors import KubeError
from ..poller import Deadline, NotYet

_SECONDS = 10
_MAX_BYTES = 4096
# What a service answers when it has no tokens. It then takes requests without one.
_NO_TOKENS = (403, 404, 405)


class Service(NamedTuple):
    token_header: str
    paths: dict[str, str]


SERVICES = {
    "eni": Service(
        "X-aws-ec2-metadata-token",
        {
            "instance-id": "instance-id",
            "instance-type": "instance-type",
            "availability-zone": "placement/availability-zone",
            "vpc-id": "network/interfaces/macs/{mac}/vpc-id",
        },
    ),
    "alibabacloud": Service(
        "X-aliyun-ecs-metadata-token",
        {
            "instance-id": "instance-id",
            "instance-type": "instance/instance-type",
            "availability-zone": "zone-id",
            "vpc-id": "vpc-id",
            "cidr-block": "vpc-cidr-block",
        },
    ),
}


def base_url(text: str) -> str:
    if "@" in text:
        raise KubeError("It holds a user name, which no metadata service takes. Give http://HOST.")
    match = re.fullmatch(r"(http://(?:[A-Za-z0-9.-]+|\[[0-9A-Fa-f:]+\])(?::([0-9]{1,5}))?)/?", text)
    if not match or not 0 < int(match[2] or 80) < 65536:
        raise KubeError(f"{text!r} is not a metadata URL. Give http://HOST or http://HOST:PORT, with no path.")
    return match[1]


def _request(url: str, method: str, path: str, headers: dict[str, str], lenient: bool = False) -> str:
    """Return one value."""
    deadline = Deadline(_SECONDS)
    try:
        with http.failures(deadline), http.request(method, url + path, deadline, headers=headers) as reply:
            text = reply.read(_MAX_BYTES + 1).decode(errors="replace").strip()
    except Failed as error:
        raise KubeError(f"Cannot reach the metadata service {url}: {error}. Check metadata_url.") from None
    if lenient and reply.status in _NO_TOKENS:
        return ""
    if reply.status == 200 and not reply.length and re.fullmatch(rf"[!-~]{{0,{_MAX_BYTES}}}", text):
        return text
    answer = "something other than one value" if reply.status == 200 else reply.status
    raise KubeError(
        f"The metadata service {url} answered {method} {path} with {answer}. "
        "Check metadata_url and ipam_mode, or give cloud_facts."
    )


def completed(facts: dict[str, str], url: str, mode: str, secrets: list[str]) -> dict[str, str]:
    """Return the facts with those that are missing fetched. The session's token is added to `secrets`."""
    header, paths = SERVICES[mode]
    missing = {name: path for name, path in paths.items() if name not in facts}
    if not missing:
        return facts
    token = _request(url, "PUT", "/latest/api/token", {f"{header}-ttl-seconds": "60"}, lenient=True)
    secrets.append(token)

    def get(path: str) -> str:
        if "{mac}" in path:
            path = path.format(mac=quote(get("mac"), safe=":"))
        return _request(url, "GET", f"/latest/meta-data/{path}", {header: token} if token else {})

    found = dict(facts)
    for name, path in missing.items():
        if value := get(path):
            found[name] = value
        elif name == "instance-id":
            raise NotYet(f"The metadata service {url} gave an empty instance ID.")
    return found
