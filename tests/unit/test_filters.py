import datetime
import json
import re
import tomllib
from pathlib import Path

import pytest
import yaml
from ansible.errors import AnsibleFilterError
from ansible_collections.baremetal.kube.plugins.filter.json_patch import json_patch
from ansible_collections.baremetal.kube.plugins.filter.kubeadm_patch import kubeadm_patch
from ansible_collections.baremetal.kube.plugins.filter.merge_patch import merge_patch
from ansible_collections.baremetal.kube.plugins.filter.toml_patch import toml_patch
from ansible_collections.baremetal.kube.plugins.plugin_utils import filtering
from ansible_collections.baremetal.kube.plugins.plugin_utils.documents.values import same

SUITE = Path(__file__).resolve().parents[2] / "../shared/data/json-patch-tests"


def suite():
    if not SUITE.is_dir():
        reason = "github.com/json-patch/json-patch-tests is not at ../shared/data/json-patch-tests"
        return [pytest.param(None, marks=pytest.mark.skip(reason=reason))]
    return [
        pytest.param(case, id=f"{name} {number} {case.get('comment', '')}")
        for name in ("tests", "spec_tests")
        for number, case in enumerate(json.loads((SUITE / f"{name}.json").read_text()))
        if not case.get("disabled")
    ]


@pytest.mark.parametrize("case", suite())
def test_the_public_json_patch_suite(case):
    if "error" in case:
        with pytest.raises(AnsibleFilterError):
            json_patch(case["doc"], case["patch"])
    else:
        assert same(json_patch(case["doc"], case["patch"]), case.get("expected", case["doc"]))


def add(path, value):
    return {"op": "add", "path": path, "value": value}


DATA = {
    "mappings merge": (merge_patch, {"a": {"b": 1}}, {"a": {"c": 2}}, {"a": {"b": 1, "c": 2}}),
    "null deletes": (merge_patch, {"a": 1, "b": None}, {"a": None, "c": None}, {"b": None}),
    "lists are replaced": (merge_patch, {"a": [1, 2]}, {"a": [None]}, {"a": [None]}),
    "a mapping over a list": (merge_patch, [1], {"a": {"b": None}}, {"a": {}}),
    "text over a mapping": (merge_patch, {"a": 1}, "b: 2", "b: 2"),
    "certSANs is nothing special": (merge_patch, {"certSANs": ["a"]}, {"certSANs": []}, {"certSANs": []}),
    "operations as YAML": (json_patch, {}, "- {op: add, path: /a, value: 1}", {"a": 1}),
    "1 equals 1.0": (json_patch, [1], [{"op": "test", "path": "/0", "value": 1.0}], [1]),
    "a move removes first": (json_patch, [1, 2, {}], [{"op": "move", "from": "/0", "path": "/1/a"}], [2, {"a": 1}]),
    "a value is not shared": (
        json_patch,
        {"a": []},
        [{"op": "copy", "from": "/a", "path": "/b"}, add("/b/-", 1)],
        {"a": [], "b": [1]},
    ),
}


@pytest.mark.parametrize(("patch_filter", "document", "patch", "expected"), DATA.values(), ids=list(DATA))
def test_data_is_patched(patch_filter, document, patch, expected):
    assert same(patch_filter(document, patch), expected)


TOML = "# Ours\nversion = 3\nlist = [1]\n\n[t]\nn = 0x10 # sixteen\n"
TOML_PATCHED = {
    "TOML text": ("[t]\nm = 1.0", None, {"t": {"n": 16, "m": 1.0}}),
    "a mapping, whose null deletes": ([{"t": {"n": None}}], None, {"t": {}}),
    "mappings as JSON text": ('[{"a": 1}, {"b": true}]', None, {"a": 1, "b": True}),
    "a date": ("d = 2026-01-02", None, {"d": datetime.date(2026, 1, 2)}),
    "a change of type alone": ("t.n = 16.0", None, {"t": {"n": 16.0}}),
    "merges come first": (["list = [2]", "list = [3]"], [add("/list/-", 4)], {"list": [3, 4]}),
    "operations as text": (None, json.dumps([add("/a", 1), add("/b", 2)]), {"a": 1, "b": 2}),
    "operations by version": (
        None,
        json.dumps([{"version": n, "patch": [add(f"/v{n}", 1)]} for n in (2, 3)]),
        {"v3": 1},
    ),
    "a version as text": ({"version": "3", "a": 1}, None, {"a": 1}),
}


@pytest.mark.parametrize(("patches", "json_patches", "changes"), TOML_PATCHED.values(), ids=list(TOML_PATCHED))
def test_toml_is_patched(patches, json_patches, changes):
    assert same(tomllib.loads(toml_patch(TOML, patches, json_patches)), tomllib.loads(TOML) | changes)


@pytest.mark.parametrize("patches", [None, [], "", "t.n = 16", {"absent": None}, ["a = 1", {"a": None}]], ids=repr)
def test_toml_that_means_the_same_keeps_its_text(patches):
    assert toml_patch(TOML, patches, "") == TOML


def test_without_a_config_version_it_is_a_key_like_any_other():
    assert toml_patch('version = "1.0"\n', 'version = "1.1"') == 'version = "1.1"\n'


STREAM = """
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
metadata: {name: config}
---
apiVersion: v1
kind: Pod
metadata: {name: web}
spec: {extraArgs: [a]}
"""


def test_a_stream_loses_only_its_placeholder():
    patch = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "config"}, "spec": {"extraArgs": ["b"]}}
    cluster, pod = yaml.safe_load_all(kubeadm_patch(STREAM, patch, {"kind": "Pod", "patch": [add("/spec/a", 1)]}))
    assert "metadata" not in cluster
    assert (pod["metadata"], pod["spec"]) == ({"name": "web"}, {"extraArgs": ["b"], "a": 1})


def test_skipped_patches_are_reported(monkeypatch):
    warnings = []
    monkeypatch.setattr(filtering.Display, "warning", lambda _, text: warnings.append(text))
    assert toml_patch(TOML, "version = 2\na = 1") == TOML
    assert kubeadm_patch(STREAM, "kind: Other", unmatched="warn") == kubeadm_patch(STREAM)
    assert "toml_patch: patches[0] is for config version 2" in warnings[0]
    assert "kubeadm_patch: patches[0]: The patch for Other" in warnings[1]


DEEPER = [add("/a" * depth, {}) for depth in range(1, 40)]
REFUSED = {
    "true is not 1": (json_patch, [1], [{"op": "test", "path": "/0", "value": True}], "the value there is another"),
    "an index into text": (json_patch, {"a": "xy"}, [add("/a/-", "z")], r"Operation 1 \(add /a/-\)"),
    "a test past the end": (json_patch, [1], [{"op": "test", "path": "/-", "value": 1}], "no such place"),
    "a stray tilde": (json_patch, {}, [add("/a~b", 1)], "~0 for a tilde"),
    "a move into itself": (json_patch, {"a": {}}, [{"op": "move", "from": "/a", "path": "/a/b"}], "into itself"),
    "one operation, not a list": (json_patch, {}, add("/a", 1), "is a list"),
    "copies that double": (json_patch, [1], [{"op": "copy", "from": "", "path": "/-"}] * 40, "100000 values"),
    "operations that nest": (json_patch, {}, DEEPER, "32 levels"),
    "a deep merge patch": (merge_patch, {}, json.loads("[" * 40 + "]" * 40), "32 levels"),
    "data for TOML": (toml_patch, {}, None, "must be TOML text"),
    "all bad patches at once": (toml_patch, TOML, ["a =", 5], r"(?s)patches\[0\].*not valid TOML.*patches\[1\]"),
    "a null in a list": (toml_patch, TOML, {"list": [None]}, "/list/0 is null"),
    "another version": (toml_patch, TOML, None, [add("/version", 2)], "cannot change the config version"),
    "a version and more": (toml_patch, TOML, None, [{"verison": 2, "patch": []}], "only version and patch"),
    "a stream without kinds": (kubeadm_patch, "a: 1", "mapping with a kind"),
    "an unmatched patch": (kubeadm_patch, STREAM, "kind: Pods", r"patches\[0\]: The patch for Pods matches none"),
    "an unknown policy": (kubeadm_patch, STREAM, None, None, "skip", "not one of fail, warn"),
}


@pytest.mark.parametrize("case", REFUSED.values(), ids=list(REFUSED))
def test_refused(case):
    patch_filter, *arguments, message = case
    with pytest.raises(AnsibleFilterError, match=message):
        patch_filter(*arguments)


def test_only_the_patches_at_fault_are_named_among_many():
    patches = [{"kind": "ClusterConfiguration", "apiServer": {"extraArgs": {f"flag-{n}": "a"}}} for n in range(20)]
    patches[3] = {"kind": "ClusterConfiguration", "apiServer": {"extraArgs": {"v": 1.5}}}
    patches[19] = {"kind": "ClusterConfiguration", "scheduler": "none"}
    with pytest.raises(AnsibleFilterError) as caught:
        kubeadm_patch("apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration", patches)
    assert re.findall(r"patches\[(\d+)\]", str(caught.value)) == ["3", "19"]
