"""Finds the control planes that enrol anew, and plans each as the blank host that it will be by then."""

from __future__ import annotations

import dataclasses
import posixpath
from collections.abc import Iterator, Mapping, Sequence

from ...module_utils import paths
from ...module_utils.backup.archive import Contents
from ...module_utils.kubeadm import patch_files, ring
from ...module_utils.kubeadm.enrolment import DONE, INIT
from ...module_utils.model.observed import Enrolment, HostFacts, Observed, Rebuild, StaticPods
from . import machine

_AGAIN = "Run the playbook baremetal.kube.restore again."


def as_blank(observed: Observed, host: str, name: str | None, flow: str, backup: Contents | None = None) -> Observed:
    """`backup` has the files that the host is given first."""
    found, facts = observed.enrolment, observed.host
    mark: Rebuild = {"name": machine.joined_as(found) or name or found["hostname"], "host": host, "flow": flow}
    enrolment: Enrolment = {
        "record": None,
        "rebuild": mark,
        "machine_id": found["machine_id"],
        "hostname": found["hostname"],
        "last_host": host,
        "lost_its_state": False,
        "installed": found["installed"],
        "guard": None,
        "traces": [],
        "etcd_data": False,
        "ca_hashes": [],
        "stored_configuration": "",
        "conflist_cidrs": found.get("conflist_cidrs", []),
    }
    blank: HostFacts = {**facts, "static_pods": _with_files(facts["static_pods"], backup or Contents([], 0))}
    if is_node(found):
        blank["listeners"], blank["leftovers"] = {}, {kind: [] for kind in facts["leftovers"]}
    return dataclasses.replace(observed, host=blank, enrolment=enrolment)


def is_node(found: Enrolment) -> bool:
    return bool(found["record"] or found["rebuild"] or found["traces"] or found["etcd_data"] or found["ca_hashes"])


def _with_files(found: StaticPods, backup: Contents) -> StaticPods:
    existing, patches = dict(found["existing"]), dict(found["patches"])
    for path in backup.files:
        existing[path], (directory, name) = "file", posixpath.split(path)
        # The inventory fills the collection's own directory of patches.
        for asked in (asked for asked in patches if posixpath.normpath(asked) == directory != paths.STATIC_POD_PATCHES):
            text = backup.content(path).decode(errors="surrogateescape")
            patches[asked] = {**(patches[asked] or {}), **({name: text} if patch_files.is_patch(name) else {})}
        while directory != "/":
            existing[directory], directory = "directory", posixpath.dirname(directory)
    planned: StaticPods = {"existing": existing, "patches": patches, "manifests": {}, "keys": found["keys"]}
    planned["ring"] = found.get("ring", {})
    if paths.ENCRYPTION_CONFIG in backup.files:
        keys = ring.parse(backup.content(paths.ENCRYPTION_CONFIG).decode())
        planned["ring"], planned["ring_is_restored"] = {"names": [key.name for key in keys]}, True
    if "schedule_error" in found:
        planned["schedule_error"] = found["schedule_error"]
    return planned


def _is_listed(found: Enrolment, members: Sequence[str]) -> bool:
    return bool({machine.joined_as(found), (found["record"] or {}).get("address")} & set(members))


def removed(control_planes: Mapping[str, Enrolment]) -> list[str]:
    """Those that have etcd's data, or had, and that every member that works has no longer among its own."""
    witnesses = [found for found in control_planes.values() if "etcd_members" in found]

    def is_out(found: Enrolment) -> bool:
        record = found["record"]
        was_member = record["phase"] == DONE and "etcd" in record["parts"] if record else bool(found["rebuild"])
        # Its own list would have it, whatever its member is called.
        if "etcd_members" in found:
            return False
        is_ours = not any(machine.of_other_cluster(found, each["ca_hashes"]) for each in witnesses)
        is_listed = any(_is_listed(found, each["etcd_members"]) for each in witnesses)
        return bool(witnesses and was_member and is_ours and not is_listed)

    return [host for host, found in control_planes.items() if is_out(found)]


def problems(control_planes: Mapping[str, Enrolment], rebuilt: Sequence[str]) -> Iterator[str]:
    working = {host: found for host, found in control_planes.items() if "etcd_members" in found and found["record"]}
    for host, found in control_planes.items():
        record, mark = found["record"], found["rebuild"]
        if mark and host not in rebuilt and (not record or (record["action"] == INIT and record["phase"] != DONE)):
            remedy = _AGAIN if mark["flow"] == "restore" else "It joins again once another control plane works."
            yield f"A {mark['flow']} was interrupted on {host}, whose control plane is set aside. {remedy}"
    for host, found in working.items():
        # A member may have any name and any address, but it knows itself.
        if not _is_listed(found, found["etcd_members"]):
            continue
        for other in (other for other in working if not _is_listed(found, working[other]["etcd_members"])):
            if not machine.of_other_cluster(found, working[other]["ca_hashes"]):
                yield (
                    f"The etcd of {other} does not count {host} among its members, and yet both take writes. Decide "
                    "which has the right data, and take the other's /etc/kubernetes/manifests/etcd.yaml away."
                )
