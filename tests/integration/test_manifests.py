"""kube_manifests, against a real API server."""

import json

import pytest
import yaml
from ansible_collections.baremetal.kube.plugins.module_utils.addons import apply
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.findings import Findings
from ansible_collections.baremetal.kube.plugins.module_utils.system.changes import Changes
from ansible_collections.baremetal.kube.plugins.plugin_utils.plan import addons
from support import nodes
from support.tables import rows


def thing(kind, name, version="v1", namespace=None, **fields):
    return {
        "apiVersion": version,
        "kind": kind,
        "metadata": {"name": name, **({"namespace": namespace} if namespace else {})},
        **fields,
    }


def definition(group, **properties):
    schema = {"type": "object", "properties": {name: {"type": kind} for name, kind in properties.items()}}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    spec = {"group": group, "scope": "Namespaced", "names": {"kind": "Disk", "plural": "disks"}, "versions": [version]}
    return thing("CustomResourceDefinition", f"disks.{group}", "apiextensions.k8s.io/v1", spec=spec)


def planned(manifests):
    findings = Findings()
    found = addons.plan(nodes.rendered(control_plane=True, manifests=manifests).spec, None, 1, findings)
    findings.stop_if_any("The plan")
    return found.objects


@pytest.fixture
def run(apiserver):
    """Predict a run, make it, and see that the next changes nothing."""

    def once(manifests, check_mode):
        changes = Changes(check_mode)
        apply.converge(
            apply.Manifests(str(apiserver.admin_kubeconfig), planned(manifests), False, False, "cp1", 20), changes
        )
        return changes

    def thrice(*manifests, unknown=False):
        predicted, done = once(list(manifests), True), once(list(manifests), False)
        assert (predicted.actions, predicted.warnings) == (done.actions, done.warnings)
        assert all(
            one == other or (unknown and one.after == "(known after apply)")
            for one, other in zip(predicted.diffs, done.diffs, strict=True)
        )
        assert once(list(manifests), False).records == []
        return done

    yield thrice
    once([], False)


def test_a_crd_and_a_namespace_come_before_their_objects_and_stay_when_they_leave(run, apiserver, node_name):
    group = f"{node_name}.test"
    disk, claim = (
        thing("Disk", "a", f"{group}/v1", node_name, size=1),
        {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
    )
    others = [thing("Namespace", node_name), thing("PersistentVolumeClaim", "a", namespace=node_name, spec=claim)]
    others.append(thing("Role", "a", "rbac.authorization.k8s.io/v1", node_name))
    done = run(disk, definition(group, size="integer"), *others)
    assert [action.split()[1] for action in done.actions[:3]] == ["Namespace", "CustomResourceDefinition", "Disk"]
    run({**disk, "model": "x"}, definition(group, size="integer", model="string"), *others, unknown=True)

    done = run()

    assert [action for action in done.actions if action.startswith("delete")] == [f"delete Role {node_name}/a"]
    assert len(done.warnings) == 4
    assert apiserver.admin.get(f"/apis/{group}/v1/namespaces/{node_name}/disks/a")["model"] == "x"


def test_drift_is_shown_as_the_server_sees_it_and_the_fields_of_others_stay(run, apiserver, node_name):
    path = f"/api/v1/namespaces/default/configmaps/{node_name}"
    run(thing("ConfigMap", node_name, data={"a": "1", "b": "2"}))
    apiserver.admin.merge_patch(path, {"data": {"a": "edited", "theirs": "3"}})
    (diff,) = run(thing("ConfigMap", node_name, data={"a": "1"})).diffs
    assert json.loads(diff.before)["data"]["a"] == "edited"
    assert json.loads(diff.after)["data"] == apiserver.admin.get(path)["data"] == {"a": "1", "theirs": "3"}
    assert "something else has written data" in run().warnings[0]


def test_only_what_a_run_made_is_deleted(run, apiserver, node_name):
    path = "/api/v1/namespaces/default/serviceaccounts"
    theirs, replaced, ours = (
        thing("ServiceAccount", f"{node_name}-{end}", automountServiceAccountToken=False) for end in "abc"
    )
    apiserver.admin.create(path, {"metadata": theirs["metadata"]})
    run(theirs, replaced, ours)
    apiserver.admin.delete(f"{path}/{node_name}-b")
    apiserver.admin.create(path, replaced)
    run()
    assert [bool(apiserver.admin.find(f"{path}/{node_name}-{end}")) for end in "abc"] == [True, True, False]


def test_an_object_that_only_loses_a_namespace_that_meant_nothing_stays(run, apiserver, node_name):
    run(thing("ClusterRole", node_name, "rbac.authorization.k8s.io/v1", "kube-system"))
    run(thing("ClusterRole", node_name, "rbac.authorization.k8s.io/v1"))
    assert apiserver.admin.find(f"/apis/rbac.authorization.k8s.io/v1/clusterroles/{node_name}")


def test_a_secret_is_not_shown(run, node_name):
    shown = [run(thing("Secret", node_name, stringData={"k": text})).report(True) for text in ("hunter2", "hunter3")]
    shown.append(run().report(True))
    assert ("aHVudGVy" in repr(shown), "hunter" in repr(shown), "(changed)" in repr(shown[1])) == (False, False, True)


def test_one_object_that_the_server_refuses_stops_all(run, apiserver, node_name):
    wanted = planned([thing("ConfigMap", node_name), thing("ConfigMap", "b", dta={}), thing("Service", "c", spec={})])
    with pytest.raises(KubeError, match=r"(?s)none was applied.*ConfigMap b.*dta.*Service c"):
        apply.converge(
            apply.Manifests(str(apiserver.admin_kubeconfig), wanted, False, False, "cp1", 20), Changes(False)
        )
    assert apiserver.admin.find(f"/api/v1/namespaces/default/configmaps/{node_name}") is None


def test_a_directory_a_file_in_utf_16_and_text_give_the_same(tmp_path):
    objects = [thing("ConfigMap", "a", data={"day": "2026-01-01"}), thing("Namespace", "b")]
    text = yaml.safe_dump_all(objects).replace("'", "")
    (tmp_path / "all.yaml").write_text(text.replace("\n", "\r\n"), "utf-16")
    (tmp_path / "notes.txt").write_text("no object")
    listed = {"apiVersion": "v1", "kind": "List", "items": objects}
    assert [planned(given) for given in (str(tmp_path), [str(tmp_path / "all.yaml")], text, listed)] == [objects] * 4


BAD = {
    "no such file": (["/no/such.yaml"], "no file /no/such.yaml"),
    "a URL": (["https://a.test/b.yaml"], "Download the file"),
    "only a comment": (["# soon\n# more\n"], "It holds no object"),
    "no name": ([{"apiVersion": "v1", "kind": "Pod"}], "needs apiVersion, kind and metadata.name"),
    "twice": ([thing("Pod", "a"), thing("Pod", "a", namespace="default")], "is given twice"),
}


@rows(("manifests", "problem"), BAD)
def test_refused(manifests, problem):
    with pytest.raises(KubeError, match=problem):
        planned(manifests)


def test_a_change_names_its_object_alike_whether_it_creates_or_updates_it(run):
    """An approved plan is compared by that."""
    done = [run(thing("ConfigMap", "bound", data={"a": text})) for text in "12"] + [run(thing("ConfigMap", "other"))]
    subjects = [{change.subject for change in each.records if change.subject.endswith(" bound")} for each in done]
    assert subjects == [{"apply ConfigMap bound"}, {"apply ConfigMap bound"}, {"delete ConfigMap bound"}]
