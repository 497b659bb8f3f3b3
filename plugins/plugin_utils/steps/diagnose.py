"""The steps of the playbook `diagnose`.

A host masks its own keys, which so never leave it. The secrets of the inventory and of the cluster are masked here,
so that no host learns another's.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import json
import os
from collections.abc import Callable, Iterator
from datetime import datetime, timezone
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.utils.display import Display

from ...module_utils.diagnosis import api, host
from ...module_utils.diagnosis.masking import Masker
from ...module_utils.diagnosis.sifting import Sifter
from ...module_utils.errors import KubeError, some_of
from ...module_utils.findings import Findings
from .. import job_disk, slots, store
from ..action import Action
from ..diagnosis import archive, inventory, part
from ..diagnosis.part import Summary
from ..documents.values import plain
from ..plan.cluster import CONTROL_PLANES
from ..report.journal import JOURNAL
from ..settings.read import read
from ..store import Slot
from ..task import Result
from . import audit

# Of each host, and of the run for the cluster.
_SECRETS = Slot[list[str]]("diagnosis-secrets")
_SUMMARY = Slot[Summary]("diagnosis-summary")
_TEXTS = Slot[str]("diagnosis-texts")
_NOT_ASKED = Summary("Ansible could not run a task for it. See the run's output.")
_AWAITED = "the logs to be read"


def begin(action: Action) -> Result:
    """Only these two variables can stop it."""
    findings, names = Findings(), {"kube_diagnose_path", "kube_diagnose_hours"} & action.variables.keys()
    settings = read(names, functools.partial(action.evaluated, action.variables), findings)
    path = settings.diagnose_path or os.getcwd()
    findings.check("kube_diagnose_path", archive.check_target, path)
    findings.check("kube_diagnose_path", job_disk.require_lasting, path)
    findings.stop_if_any("This diagnosis")
    return {"path": path, "hours": settings.diagnose_hours}


def note_failure(action: Action) -> None:
    action.changes.warn("The audit did not finish, so the archive has only a part of it.")


def find_secrets(action: Action) -> Result:
    """Those of hosts outside the run count too. Return the host that asks the API."""
    found, hostvars = inventory.Inventory(), action.variables["hostvars"]
    _add_variables(found, action.variables, functools.partial(action.evaluated, action.variables))
    for name in action.inventory_hosts:
        _add_variables(found, hostvars.raw_get(name), hostvars[name].get)
    # What --ask-pass and --ask-become-pass were told.
    for password in filter(None, (action._play_context.password, action._play_context.become_pass)):
        found.add("password", plain(password))
    _SECRETS.add(sorted(found.sifter.secrets - set(action.inventory_hosts)))
    survey = slots.SURVEY.find()
    return {"api_host": (survey and survey.cluster.api_host) or action.host}


def _add_variables(found: inventory.Inventory, raw: Any, evaluated: Callable[[str], Any]) -> None:
    for name in [name for name in raw if isinstance(name, str) and inventory.may_hold_secrets(name)]:
        try:
            found.add(name, plain(evaluated(name)))
        except Exception:
            # Before ansible-core 2.19 a template may raise anything. One that fails may stand beside a password.
            with contextlib.suppress(AnsibleError, KubeError):
                found.add(name, plain(raw[name]))


def ask_api(action: Action) -> None:
    survey = slots.SURVEY.find()
    try:
        if not (survey and survey.cluster.live and survey.cluster.has_admin):
            raise KubeError("No API server answered.")
        answer = action.as_administrator(api.collect, api.Asked(action.admin_kubeconfig, archive.CLUSTER))
    except (AnsibleConnectionFailure, KubeError) as error:
        _SUMMARY.add(Summary(str(error), missing={api.SECRETS: "The API was not asked."}))
        return
    sifter = Sifter(inventory.parsed)
    for key, text in answer.secrets:
        sifter.sift(text, key, is_among_secrets=True)
    _SECRETS.add(sorted({*_SECRETS.get(), *sifter.secrets} - set(action.inventory_hosts)))
    _keep(part.of(answer.collected, _SECRETS.get()), store.RUN)


def collect(action: Action) -> None:
    hosts, control_planes = action.variables["ansible_play_hosts_all"], set(action.group(CONTROL_PLANES))
    limit = archive.share(len(hosts), len(control_planes.intersection(hosts)), action.host in control_planes)
    try:
        # A host that is off has cost one time-out already.
        if silence := next((entry for entry in JOURNAL.all(action.host) if entry.is_unreachable), None):
            raise KubeError(silence.error)
        collected = action.call(host.collect, host.Asked(int(action.args["hours"]), limit), _AWAITED)
    except (AnsibleError, KubeError) as error:
        _SUMMARY.add(Summary(str(error).strip().rpartition("\n")[2]), action.host)
        return
    found = part.of(collected, _SECRETS.get())
    _SECRETS.add(found.secrets, action.host)
    _keep(found, action.host)


def _keep(found: part.Part, owner: str) -> None:
    _SUMMARY.add(found.summary, owner)
    _TEXTS.add(part.pack(found.texts), owner)


def write(action: Action) -> Result:
    hosts, now = list(map(str, action.variables["ansible_play_hosts_all"])), datetime.now(timezone.utc)
    summaries = {owner: _SUMMARY.find(owner) or _NOT_ASKED for owner in (store.RUN, *hosts)}
    mask = functools.cache(Masker(secret for owner in summaries for secret in _SECRETS.find(owner) or ()).all)
    entries = {owner: part.masked(dataclasses.asdict(summary), mask) for owner, summary in summaries.items()}
    manifest = {"hours": int(action.args["hours"]), "cluster": entries.pop(store.RUN), "hosts": entries}
    given = action.args["path"]
    archive.check_target(given)
    path, members = archive.target(given, now), _members(action, hosts, mask)
    action.changes.do(f"write the archive to {given}", lambda: archive.write(path, now, manifest, members), given)

    silent = [name for name in hosts if summaries[name].error]
    if silent:
        action.changes.warn(f"Nothing was collected from {some_of(silent)}. The manifest says why.")
    if api.SECRETS in summaries[store.RUN].missing:
        action.changes.warn("The cluster's Secrets could not all be read, so the logs were not searched for them.")
    if action.check_mode:
        return {}
    Display().display(f"{path} has the diagnosis of {len(hosts) - len(silent)} of {len(hosts)} hosts.")
    return {"path": path}


def _members(action: Action, hosts: list[str], mask: Callable[[str], str]) -> Iterator[tuple[str, str]]:
    audited = audit.gather(action)
    for node in audited.report["nodes"].values():
        # Those of a node that could be adopted repeat its configuration unsifted.
        node.pop("variables", None)
    yield "audit.txt", "".join(f"{mask(line)}\n" for line in audited.lines)
    yield "audit.json", json.dumps(part.masked(audited.report, mask), indent=2) + "\n"
    for owner, directory in {
        store.RUN: "cluster",
        **{name: archive.safe_name("hosts", name) for name in hosts},
    }.items():
        if packed := _TEXTS.find(owner):
            yield from ((f"{directory}/{name}", text) for name, text in part.unpack(packed).items())
