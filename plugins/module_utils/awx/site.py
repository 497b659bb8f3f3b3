"""Checks the loader's input, and finds what it names in AWX, before anything changes."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ..errors import KubeError
from ..findings import Findings
from ..options import entries
from .client import Client, Rejected
from .objects import Object

_SUBJECT = "The AWX kit"
_REQUIRED = {
    "inventory": "the name of the cluster's inventory in AWX",
    "scm_url": "the URL of a Git repository of this collection",
    "image": "the image that was built from execution-environment.yml",
}


@dataclass(frozen=True)
class Site:
    """What the kit refers to, and does not make. Credentials that are None were not given."""

    organization: int
    inventory: Object
    scm_credential: Object | None
    image_credential: Object | None
    credentials: list[Object] | None
    slices: dict[str, int]


def check_input(options: Mapping[str, Any]) -> None:
    findings = Findings()
    if not options["host"]:
        findings.problem("CONTROLLER_HOST", "It is not set. Give AWX's address, such as https://awx.example.org.")
    elif not re.fullmatch(r"(https?://)?[^\s/@]+(/(?!/)[^\s@]*)?", options["host"].strip()):
        findings.problem("CONTROLLER_HOST", "Give an http or https address, with no user name or password in it.")
    if not re.fullmatch(r"[\w/.-]*", options["api_prefix"].strip(), re.ASCII):
        findings.problem(
            "CONTROLLER_OPTIONAL_API_URLPATTERN_PREFIX", "Give only the path before v2, such as /api/controller/."
        )
    if not options["token"] and not (options["username"] and options["password"]):
        findings.problem(
            "CONTROLLER_OAUTH_TOKEN", "It is not set. Give it, or CONTROLLER_USERNAME and CONTROLLER_PASSWORD."
        )
    for name, meaning in _REQUIRED.items():
        if not (options[name] or "").strip():
            findings.problem(f"awx_kit_{name}", f"It is not set. Give {meaning}.")
    if re.match(r"\s*(https?://[^/]*|\w+://[^/]*:[^/]*)@", options["scm_url"] or ""):
        findings.problem("awx_kit_scm_url", "It holds a login, which AWX would show. Use awx_kit_scm_credential.")
    if (path := options["backup_path"].strip()) and not path.startswith("/"):
        findings.problem(
            "awx_kit_backup_path", f"{path!r} is not absolute. Give a directory that is mounted into jobs."
        )
    findings.check("awx_kit_slices", _slices, options)
    findings.stop_if_any(_SUBJECT)


def find(client: Client, options: Mapping[str, Any]) -> Site:
    organizations = client.page("organizations/", name=options["organization"].strip())
    findings = Findings()
    if not organizations:
        findings.problem("awx_kit_organization", f"AWX has no organization {options['organization']!r}.")
        findings.stop_if_any(_SUBJECT)
    organization = organizations[0]["id"]
    _check_jinja(client, findings)
    for schedule in options["schedules"]:
        _check_rrule(client, schedule, findings)

    def named(option: str, kind: str, noun: str, name: str, **key: Any) -> Object | None:
        found = client.page(f"{kind}/", name=name.strip(), **key)
        found = [each for each in found if each["organization"] == organization] or found
        if len(found) == 1:
            return Object(kind, f"{noun} {name.strip()!r}", found[0])
        count = f"more than one {noun}" if found else f"no {noun}"
        findings.problem(f"awx_kit_{option}", f"AWX has {count} named {name!r} for this organization.")
        return None

    def credential(option: str, name: str | None, noun: str = "credential", **key: str) -> Object | None:
        return named(option, "credentials", noun, name, **key) if name and name.strip() else None

    inventory = named("inventory", "inventories", "inventory", options["inventory"], organization=organization)
    for_scm, for_image = (
        credential(option, options[option], noun, credential_type__kind=kind)
        for option, noun, kind in (
            ("scm_credential", "Source Control credential", "scm"),
            ("image_credential", "Container Registry credential", "registry"),
        )
    )
    for_jobs = [credential("credentials", name) for name in dict.fromkeys(entries(options["credentials"]))]
    findings.stop_if_any(_SUBJECT)
    assert inventory
    credentials = None if options["credentials"] is None else [each for each in for_jobs if each]
    return Site(organization, inventory, for_scm, for_image, credentials, _slices(options))


@contextlib.contextmanager
def _if_permitted() -> Iterator[None]:
    """An organization's administrator may not read settings, and a token that only reads may not preview."""
    try:
        yield
    except Rejected as rejection:
        if rejection.status != 403:
            raise


def _check_jinja(client: Client, findings: Findings) -> None:
    """Without this check, the jobs themselves refuse to run."""
    with _if_permitted():
        if client.request("GET", "settings/jobs/")["ALLOW_JINJA_IN_EXTRA_VARS"] == "never":
            findings.problem(
                "AWX's setting ALLOW_JINJA_IN_EXTRA_VARS is 'never', so an approved plan could not reach its job. "
                "Set it to 'template', which is AWX's default."
            )


def _check_rrule(client: Client, schedule: Mapping[str, Any], findings: Findings) -> None:
    """A preview stores nothing."""
    subject = f"awx_kit_{schedule['job_template']}_rrule: {schedule['rrule']!r}"
    with findings.about(subject), _if_permitted():
        client.request("POST", "schedules/preview/", {"rrule": schedule["rrule"]})


def _slices(options: Mapping[str, Any]) -> dict[str, int]:
    able = [template["name"] for template in options["job_templates"] if template.get("can_slice")]
    for name, count in options["slices"].items():
        if name not in able:
            raise KubeError(f"{name!r} cannot run on a part of the inventory. These can: {', '.join(able)}.")
        if not re.fullmatch(r"[1-9][0-9]*", str(count).strip()):
            raise KubeError(f"{count!r} for {name} is not a number of slices. Give 1 or more.")
    return {name: int(count) for name, count in options["slices"].items()}
