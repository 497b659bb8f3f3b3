"""Applies the add-ons: first the objects that can be, then the releases, and then the objects that needed those."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import functools
import tempfile
from collections.abc import Iterator

from ansible import constants

from ...module_utils import probe
from ...module_utils.addons import apply as manifests
from ...module_utils.clients.kubeconfig import InContext
from ...module_utils.cluster import ready
from ...module_utils.errors import KubeError
from ...module_utils.model.change import Change
from ...module_utils.redact import names_a_secret
from ...module_utils.system.changes import Changes
from .. import helm, slots
from ..action import Action
from ..bundle import charts
from ..plan import endpoint, flag_files
from ..plan.addons import Addons
from ..waiting import announced


@functools.cache
def pending(action: Action) -> list[Change]:
    """Return what `apply` would change, and fail as it would."""
    dry = copy.copy(action)
    dry.check_mode, dry.changes = True, Changes(check_mode=True)
    try:
        _converge(dry, slots.ADDONS.get())
    finally:
        action.changes.secrets += dry.changes.secrets
    return dry.changes.records


def apply(action: Action) -> None:
    addons = slots.ADDONS.get()
    if action.check_mode and action.cluster.is_down:
        action.changes.warn("What changes among the add-ons can be told only once the API works.")
        return
    _converge(action, addons)
    if addons.awaits_ready and not action.check_mode:
        names = [node.name for node in action.plans().values()]
        asked = ready.Awaited(action.admin_kubeconfig, names, action.settings.ready_timeout)
        action.as_administrator(ready.until_all_ready, asked, "the nodes to be Ready (kube_ready_timeout)")


def _converge(action: Action, addons: Addons) -> None:
    exists, changes = action.cluster.exists or not action.check_mode, action.changes
    asked = manifests.Manifests(
        action.admin_kubeconfig if exists else None,
        addons.objects or [],
        bool(addons.releases),
        False,
        addons.node,
        addons.timeout,
    )
    awaited = "the API server to take the objects of kube_manifests (kube_addon_timeout)"
    if addons.objects is not None:
        action.as_administrator(manifests.converge, asked, awaited)
    if not addons.releases:
        return
    source = functools.partial(charts.chart_of, bundle=addons.bundle, timeout=action.settings.download_timeout)
    with _credential(action) if exists else contextlib.nullcontext() as credential:
        driver = helm.Helm(credential, source, addons.kubernetes, addons.timeout)
        for release in addons.releases:
            changes.secrets += secrets_in(release.values)
            try:
                with announced(action.host, f"helm to see the release {release.title} work (kube_addon_timeout)"):
                    driver.converge(release, changes, addons.node)
            except KubeError as error:
                raise KubeError(f"The release {release.title}: {error}") from None
    if addons.objects is not None and not action.check_mode:
        last = dataclasses.replace(asked, is_early=False, is_after_change=changes.changed)
        action.as_administrator(manifests.converge, last, awaited)


def secrets_in(values: object) -> list[str]:
    """A chart's error may quote a value."""
    found = []
    for table in flag_files.walk(values):
        if isinstance(table, dict):
            found += [value for key, value in table.items() if names_a_secret(key)]
            if names_a_secret(str(table.get("name"))):
                found.append(table.get("value"))
    return [text for text in found if isinstance(text, str)]


@contextlib.contextmanager
def _credential(action: Action) -> Iterator[InContext]:
    if isinstance(given := action.admin_kubeconfig, InContext):
        yield given
        return
    text = endpoint.for_outside(action.call(probe.admin_kubeconfig, None), action.settings, action.cluster)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=constants.DEFAULT_LOCAL_TMP) as file:
        file.write(text or "")
        file.flush()
        yield InContext(file.name, "")
