"""Which versions a node gets, and what the catalogue refuses or gives notice of."""

import json
from datetime import date

from ansible_collections.baremetal.kube.plugins.plugin_utils import catalogue
from ansible_collections.baremetal.kube.plugins.plugin_utils.bundle.manifest import Manifest, Program
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan import releases
from support import probes
from support.tables import assert_only, rows


def having(containerd, version="1.34.3", **more):
    installed = {"kubeadm": version, "containerd": containerd, **more}
    return {"enrolment": probes.member(version=version, installed=installed), "within": probes.cluster(version)}


def versions(planned):
    return [str(getattr(planned.node.spec.settings, f"{name}_version")) for name in releases.PROGRAMS]


RUNNING = {
    "kubelet": "1.34.3",
    "containerd": "1.7.28",
    "runc": "1.2.0",
    "cni_plugins": "1.1.1",
    "api": None,
    "command_line": [],
    "config": "",
}
CHOICES = {
    "a new node": ({}, ["2.1.9", "1.3.6", "1.9.1"]),
    "one of a later Kubernetes": ({"within": probes.cluster("1.37.4")}, ["2.3.9", "1.4.3", "1.9.1"]),
    "a live node": (having("1.7.24", runc="1.5.1", cni_plugins="1.6.0"), ["1.7.24", "1.5.1", "1.6.0"]),
    "a variable": ({**having("2.1.4", runc="1.5.1"), "runc_version": "1.4.3"}, ["2.1.4", "1.4.3", "1.9.1"]),
    "an adopted node": ({"enrolment": probes.member(running=RUNNING)}, ["1.7.28", "1.2.0", "1.9.1"]),
}


@rows(("options", "chosen"), CHOICES)
def test_the_versions_that_are_unset(options, chosen):
    assert versions(probes.plan(**options)) == chosen


def test_a_bundle_that_was_built_with_other_defaults_serves(tmp_path):
    runc = Program("runc", "amd64", "programs/amd64/runc", 1, "a" * 64, "1.5.1", "runc.amd64")
    (tmp_path / "manifest.json").write_text(Manifest([runc]).text())
    assert versions(probes.plan(bundle_path=str(tmp_path)))[1] == "1.5.1"


REFUSALS = {
    "a new cluster with no version": (
        {"within": probes.new_cluster(), "control_plane": True},
        "was run with 1.33.4 and 1.34.3",
    ),
    "a containerd that is too old": (
        {"within": probes.cluster("1.36.8"), "containerd_version": "1.7.28"},
        "Give one of 2.2.0+, 2.3.0+",
    ),
    "one that a live node has": (having("1.7.28", "1.36.8"), None),
    "one that an upgrade would outgrow": (
        {**having("2.1.9", "1.35.12"), "version": "1.36.8", "flow": "upgrade"},
        "does not support containerd 2.1.9",
    ),
    "a jump": ({**having("1.7.28"), "containerd_version": "2.1.9"}, "Go to 2.0 or 2.3 first"),
    "a jump that is meant": ({**having("1.7.28"), "containerd_version": "2.1.9", "preflight_skip": "versions"}, None),
    "to the next long-term release": ({**having("1.7.28"), "containerd_version": "2.3.9"}, None),
    "a kubeadm that cannot upgrade": (
        {**having("2.1.9"), "version": "1.35.0", "flow": "upgrade"},
        "Give a later patch release",
    ),
}


@rows(("options", "problem"), REFUSALS)
def test_refused(options, problem):
    assert_only(probes.plan(**options).problems, problem)


def test_notice_of_an_end_begins_three_months_before():
    spec = probes.plan().node.spec
    assert releases.notices(spec, date(2026, 1, 1)) == []
    assert releases.notices(spec, date(2026, 8, 1)) == [
        "Kubernetes 1.34 reaches its end of life on 2026-10-27.",
        "containerd 2.1 reached its end of life on 2026-07-03.",
    ]


def test_each_default_is_a_pairing_that_upstream_lists():
    for series in json.loads(catalogue.PATH.read_bytes())["kubernetes"]:
        planned = probes.plan(within=probes.cluster(f"{series}.1"))
        assert (planned.problems, releases.notices(planned.node.spec, date(2020, 1, 1))) == ([], [])
