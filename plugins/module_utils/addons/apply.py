"""Applies the objects of kube_manifests on the server's side, after a dry run of them all."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..clients.client import ApiError, Client, Json
from ..clients.kubeconfig import Credential
from ..cluster import describe
from ..errors import KubeError
from ..findings import Findings
from ..poller import Deadline, NotYet, poll
from ..system.changes import Changes
from ..unknown import UNKNOWN
from . import objects, ownership
from .objects import CRD, Api, title

_OPTIONS = {"fieldManager": ownership.MANAGER, "force": "true", "fieldValidation": "Strict"}
# A webhook that is not up yet would block all that follows it.
_RANKS = {"Namespace": -2, CRD: -1, "MutatingWebhookConfiguration": 1, "ValidatingWebhookConfiguration": 1}


@dataclass(frozen=True)
class Manifests:
    # None for a cluster that is yet to be made.
    kubeconfig: Credential | None
    objects: Sequence[Json] = field(repr=False)
    # Whether releases are still to come, which may bring what an object needs.
    is_early: bool
    # Whether releases have just changed, and what they bring may be slow to work.
    is_after_change: bool
    node: str
    timeout: int


@dataclass(frozen=True)
class _Trial:
    wanted: Json
    live: Json | None
    # What the object would be. None if that cannot be told before the others are applied.
    result: Json | None

    @property
    def differs(self) -> bool:
        return not (self.live and self.result) or objects.essence(self.live) != objects.essence(self.result)


def converge(asked: Manifests, changes: Changes) -> None:
    wanted = sorted(asked.objects, key=lambda each: _RANKS.get(each["kind"], 0))
    changes.secrets += [secret for each in wanted for secret in objects.secrets(each) if len(secret) > 4]
    if not asked.kubeconfig:
        for each in wanted:
            _note(_Trial(each, None, None), asked.node, changes)
        return
    api, deadline = Api(Client.from_kubeconfig(asked.kubeconfig)), Deadline(asked.timeout)
    record = describe.with_retries(lambda: ownership.load(api), asked.timeout)
    trials = _try_all(api, wanted, asked)
    made = [trial.wanted for trial in trials if not trial.live or ownership.is_made(trial.live)]
    # First, so that an interrupted run leaves no object that the next would not know.
    is_recorded = ownership.extend(api, record, made, changes.check_mode)
    for trial in (trial for trial in trials if trial.differs):
        if changes.check_mode:
            _note(trial, asked.node, changes)
        else:
            _apply(api, trial, asked, deadline, changes)
    if changes.check_mode or not asked.is_early:
        ownership.prune(api, wanted, [trial.live for trial in trials if trial.live], asked.node, changes)
    if not (is_recorded or changes.changed):
        changes.do("record which objects the runs have made", None, node=asked.node)


def _try_all(api: Api, wanted: Sequence[Json], asked: Manifests) -> list[_Trial]:
    findings, trials, may_mend, redefined = Findings(), [], asked.is_early or asked.is_after_change, set()
    for each in wanted:
        with findings.about(title(each)):
            try:
                trial = _try(api, each)
            except KubeError as error:
                if not ((may_mend and _may_pass(error)) or objects.group(each) in redefined):
                    raise
                trial = _Trial(each, _find(api, each), None)
            trials.append(trial)
            may_mend = may_mend or trial.differs
            if each["kind"] == CRD and trial.differs:
                redefined.add(each["metadata"]["name"].partition(".")[2])
    if findings.problems:
        raise KubeError(
            "\n".join(["kube_manifests: the API server refuses some objects, so none was applied.", *findings.problems])
        )
    return trials


def _find(api: Api, wanted: Json) -> Json | None:
    try:
        return api.client.find(api.path(wanted))
    except objects.UnknownKind:
        return None


def _may_pass(error: KubeError) -> bool:
    """As for want of its kind, its namespace, its service account or a webhook. An unknown field is a 500 too."""
    if not isinstance(error, ApiError):
        return True
    return error.status in (403, 404, 409, 429, 503) or "failed calling webhook" in str(error)


def _try(api: Api, wanted: Json) -> _Trial:
    live = api.client.find(api.path(wanted))
    return _Trial(
        wanted, live, api.client.apply(api.path(wanted), ownership.marked(wanted, live), {**_OPTIONS, "dryRun": "All"})
    )


def _apply(api: Api, trial: _Trial, asked: Manifests, deadline: Deadline, changes: Changes) -> None:
    def once() -> None:
        try:
            fresh = _try(api, trial.wanted)
            if fresh.differs:
                api.client.apply(api.path(fresh.wanted), ownership.marked(fresh.wanted, fresh.live), _OPTIONS)
                _note(fresh, asked.node, changes)
        except KubeError as error:
            is_new_schema = trial.result is None and "not declared in schema" in str(error)
            if not (_may_pass(error) or is_new_schema):
                raise KubeError(f"kube_manifests: {title(trial.wanted)}: {error}") from None
            if not asked.is_early:
                raise NotYet(str(error)) from None

    poll(once, f"the API server to take {title(trial.wanted)} (kube_addon_timeout)", deadline, interval=0.5)


def _note(trial: _Trial, node: str, changes: Changes) -> None:
    name, live = title(trial.wanted), trial.live
    changes.do(f"{'update' if live else 'create'} {name}", None, node=node, subject=f"apply {name}")
    if live and trial.result:
        changes.show(name, objects.shown(live), objects.shown(trial.result, live))
    else:
        changes.show(name, objects.shown(live) if live else "", UNKNOWN if live else objects.shown(trial.wanted))
