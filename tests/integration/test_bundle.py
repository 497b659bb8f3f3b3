"""Builds bundles with the real kubeadm, verifies them, and installs programs from them."""

import dataclasses
import json
import os
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.binaries.install import install_copied
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.findings import Findings
from ansible_collections.baremetal.kube.plugins.module_utils.system.changes import Changes
from ansible_collections.baremetal.kube.plugins.module_utils.system.state import State
from ansible_collections.baremetal.kube.plugins.plugin_utils.bundle import (
    delivery,
    kubeadm_images,
    needs,
    order,
    writer,
)
from ansible_collections.baremetal.kube.plugins.plugin_utils.bundle.check import verified, verify
from ansible_collections.baremetal.kube.plugins.plugin_utils.bundle.reader import Reader
from labkit import programs
from support import bundles
from support.bundles import WORKER, built, host
from support.controller import Controller, machine
from support.modules import COLLECTIONS, snapshot

ETCD_PATCH = [{"kind": "ClusterConfiguration", "etcd": {"local": {"imageTag": "3.5.16-0"}}}]
CONTROL_PLANE_IMAGES = [f"kube-{name}:v1.34.3" for name in ("apiserver", "controller-manager", "scheduler")]
WORKER_IMAGES = ["pause:3.10.1", "kube-proxy:v1.34.3", "coredns:v1.12.1"]
IMAGES = [*WORKER_IMAGES, *CONTROL_PLANE_IMAGES, "etcd:3.5.16-0"]
BOTH_FORMS = pytest.mark.parametrize("name", ["bundle", "bundle.tar"])


@pytest.fixture
def web(monkeypatch):
    """Every program is a few bytes, but for a kubeadm that hands over to the real one."""
    monkeypatch.setenv("no_proxy", "*")
    with bundles.Web() as server:
        for version in ("1.33.4", "1.34.3"):
            everything = server.variables(kube_version=version, kube_bundle_architectures=["amd64", "arm64"])
            for key, (artifact, _) in order.union([host(everything)]).programs.items():
                kubeadm = f'#!/bin/sh\nexec {programs.kubernetes(version)}/kubeadm "$@"\n'
                is_runnable = (key.name, key.architecture) == ("kubeadm", "amd64")
                server.release(artifact, (kubeadm if is_runnable else repr(key)).encode())
        for name in [*IMAGES, "pause:3.10", "app:1", "gpu:1"]:
            server.image(name, ["amd64", "arm64"])
        yield server


def node(web, path="unused", groups=bundles.CONTROL_PLANE, **variables):
    given = {"kube_bundle_path": str(path), "kube_kubeadm_patches": ETCD_PATCH} | variables
    return host(web.variables(**given), groups)


def short(images):
    return sorted(image.name.partition("/")[2] for image in images)


def problems(*hosts):
    with pytest.raises(KubeError) as caught:
        verified({f"h{number}": item.needs for number, item in enumerate(hosts)}, [])
    return str(caught.value)


@pytest.mark.parametrize("version", programs.KUBERNETES_VERSIONS)
def test_kubeadm_lists_the_images_of_the_patched_configuration(version, tmp_path):
    (kubeadm := tmp_path / "kubeadm").symlink_to(programs.kubernetes(version) / "kubeadm")
    patched = host({"kube_version": version, "kube_kubeadm_patches": ETCD_PATCH}).needs
    listed = kubeadm_images.listed(str(kubeadm), patched.own)
    assert {"registry.k8s.io/etcd:3.5.16-0", f"registry.k8s.io/kube-proxy:v{version}"} < set(listed)
    assert any(name.startswith("registry.k8s.io/coredns/coredns:") for name in listed)

    external = {"kube_etcd_external": {"endpoints": ["https://etcd.invalid"]}, "kube_image_repository": "team"}
    listed = kubeadm_images.listed(str(kubeadm), host({"kube_version": version, **external}).needs.own)
    assert len(listed) == 6
    assert any(name.startswith("docker.io/team/coredns:") for name in listed)


@BOTH_FORMS
def test_a_build_is_predicted_repeats_nothing_and_follows_its_variables(web, tmp_path, name):
    path = tmp_path / name
    predicted = built(path, node(web), check=True)
    assert (list(tmp_path.iterdir()), web.requests) == ([], [])
    assert built(path, node(web)).report(True) == predicted.report(True)
    assert short(Reader(str(path)).manifest().images) == sorted(IMAGES)
    assert list(tmp_path.iterdir()) == [path]

    before, web.requests = snapshot(tmp_path), []
    assert not built(path, node(web)).changed
    assert not built(path, node(web), check=True).changed
    assert (snapshot(tmp_path), web.requests) == (before, [])

    more = node(web, path, kube_bundle_extra_images=[f"{web.host}/app:1"])
    assert built(path, more).actions == [f"pull {web.host}/app:1 for amd64", "write the manifest"]
    assert all(request.startswith("/v2/app/") for request, _ in web.requests)
    verified({"cp": more.needs}, [])
    assert built(path, node(web)).actions == ["write the manifest"]
    assert not list(tmp_path.rglob("*app*"))


def test_each_host_of_a_mixed_inventory_gets_its_own_files(web, tmp_path):
    path, app, gpu = tmp_path / "bundle", f"{web.host}/app:1", f"{web.host}/gpu:1"
    older = {"kube_version": "1.33.4", "kube_kubeadm_patches": [], "kube_host_packages": ["nfs-common"]}
    control_plane = node(web, path, kube_bundle_extra_images=[app])
    worker = node(web, path, WORKER, kube_bundle_extra_images=[app, gpu], **older)
    built(path, control_plane, worker)
    clusters = [control_plane.needs.own]
    manifest = verified({"cp": control_plane.needs, "w": worker.needs}, clusters)[str(path)]

    assert short(needs.images(manifest, control_plane.needs, clusters, Findings())) == sorted([*IMAGES, "app:1"])
    expected = ["app:1", "coredns:v1.12.1", "gpu:1", "kube-proxy:v1.34.3", "pause:3.10"]
    assert short(needs.images(manifest, worker.needs, clusters, Findings())) == expected
    joining = dataclasses.replace(worker.needs, live=clusters[0], extra_images=[gpu])
    assert short(needs.images(manifest, joining, [], Findings())) == expected
    assert needs.programs(manifest, worker.needs, Findings())[0].version == "1.33.4"
    assert {"conntrack-tools", "nfs-common"} < set(manifest.packages["dnf"])


def test_a_bundle_for_another_architecture_is_built_and_named_as_such(web, tmp_path):
    built(path := tmp_path / "bundle", node(web, kube_bundle_architectures=["arm64"]))
    assert "h0: It has nothing for amd64" in problems(node(web, path))


def test_what_a_bundle_lacks_for_a_host_is_named(web, tmp_path):
    built(path := tmp_path / "bundle", node(web))
    sandbox = {"plugins": {"io.containerd.cri.v1.images": {"pinned_images": {"sandbox": f"{web.host}/pause:9"}}}}
    message = problems(
        node(web, path, kube_version="1.33.4"),
        node(web, path, kube_containerd_patches=[sandbox]),
        node(web, path, kube_kubeadm_patches=[]),
        node(web, path, kube_checksums={"runc": "0" * 64}),
        node(web, path, kube_containerd_static=True),
    )
    assert "h0: It lacks kubelet 1.33.4 for amd64, and has 1.34.3." in message
    assert f"h1: It lacks the sandbox image {web.host}/pause:9 for amd64." in message
    assert "h2: It lacks the images of a cluster with kubernetesVersion v1.34.3" in message
    assert "h3: Its runc has checksum" in message
    assert "h4: It lacks containerd 2.1.9 for amd64, and has containerd-2.1.9-linux-amd64.tar.gz." in message
    assert "does not exist on the controller" in problems(node(web, tmp_path / "absent"))


def test_missing_and_altered_files_are_named_and_then_mended(web, tmp_path):
    built(path := tmp_path / "bundle", node(web))
    (notes := path / "notes.txt").write_text("mine")
    manifest = Reader(str(path)).manifest()
    missing, altered = manifest.programs[0], manifest.images[0]
    (path / missing.path).unlink()
    (path / altered.path).write_bytes(bytes(altered.size))
    message = problems(node(web, path))
    assert "has 2 problems. Nothing was changed." in message
    assert f"{missing.path} is missing" in message
    assert f"{altered.path} is altered" in message

    assert len(built(path, node(web)).actions) == 3
    assert verified({"cp": node(web, path).needs}, []) == {str(path): manifest}
    assert notes.exists()


def test_an_archive_that_was_cut_short_is_named_and_then_mended(web, tmp_path):
    built(path := tmp_path / "bundle.tar", node(web))
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    assert f"{Reader(str(path)).manifest().images[-1].path} is missing" in problems(node(web, path))
    built(path, node(web))
    assert path.read_bytes() == whole


@pytest.mark.parametrize("occupant", ["bundle/mine.txt", "bundle/manifest.json", "bundle.tar", "bundle"])
@pytest.mark.parametrize("check", [False, True])
def test_a_path_that_is_not_a_bundle_is_left_alone(web, tmp_path, occupant, check):
    (tmp_path / occupant).parent.mkdir(exist_ok=True)
    (tmp_path / occupant).write_text("{}")
    before = snapshot(tmp_path)
    with pytest.raises(KubeError, match="is not a bundle"):
        built(tmp_path / occupant.partition("/")[0], node(web), check=check)
    assert (snapshot(tmp_path), web.requests) == (before, [])


@BOTH_FORMS
def test_a_failed_build_leaves_what_was_there(web, tmp_path, name):
    path, failing = tmp_path / name, node(web, kube_bundle_extra_images=[f"{web.host}/absent:1"])
    with pytest.raises(KubeError, match=r"Cannot pull .*absent:1"):
        built(path, failing)
    assert list(tmp_path.iterdir()) == []
    built(path, node(web))
    with pytest.raises(KubeError, match="Cannot pull"):
        built(path, failing)
    assert not built(path, node(web)).changed


def test_a_build_that_is_cut_before_its_manifest_is_no_bundle_and_can_be_repeated(web, tmp_path, monkeypatch):
    def cut(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(writer, "write_text", cut)
        with pytest.raises(KeyboardInterrupt):
            built(path := tmp_path / "bundle", node(web))
    assert "manifest.json is missing" in problems(node(web, path))
    built(path, node(web))
    assert sorted(os.listdir(path)) == ["images", "manifest.json", "programs"]


def test_two_builds_do_not_share_a_path(web, tmp_path):
    with writer.writing(str(tmp_path / "bundle")), pytest.raises(KubeError, match="Another run is building"):
        built(tmp_path / "bundle", node(web))


def test_memory_stays_small_for_large_files_and_a_converged_host_gets_no_copy(web, tmp_path):
    size, path = 80 << 20, tmp_path / "bundle.tar"
    wanted = node(web, path, kube_bundle_extra_images=[f"{web.host}/large:1"])
    kubelet = next(item for item, _ in order.union([wanted]).programs.values() if item.name == "kubelet")
    web.release(kubelet, bytes(size))
    web.image("large:1", layer=bytes(size))
    (directory := tmp_path / "host").mkdir()
    artifacts, state, sizes = (
        [dataclasses.replace(kubelet, paths=[str(directory / "kubelet")])],
        State(str(directory)),
        [],
    )

    def copy(piece, name):
        sizes.append(os.path.getsize(piece))
        return str(shutil.copy(piece, directory / name))

    tracemalloc.start()
    try:
        built(path, wanted)
        entries = [entry for entry in verify({"cp": wanted.needs}).binaries(wanted.needs) if entry.name == "kubelet"]
        assert install_copied(artifacts, state, Changes(False), {}) == ["kubelet"]
        assert install_copied(artifacts, state, Changes(False), delivery.send(str(path), entries, copy)) == []
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < size / 3
    assert {item.name: item.stat().st_size for item in directory.iterdir() if item.suffix != ".json"} == {
        "kubelet": size
    }
    assert sizes == [64 << 20, 16 << 20]
    assert install_copied(artifacts, state, again := Changes(False), {}) == []
    assert not again.changed


def playbook(directory, *arguments):
    environment = {**os.environ, "ANSIBLE_COLLECTIONS_PATH": str(COLLECTIONS), "ANSIBLE_NOCOLOR": "1"}
    environment.pop("ANSIBLE_INVENTORY", None)
    command = [Path(sys.executable).with_name("ansible-playbook"), "baremetal.kube.bundle", "--diff", *arguments]
    done = subprocess.run(command, env=environment, cwd=directory, input="", capture_output=True, text=True)
    return done.stdout + done.stderr


def test_the_playbook_works_without_an_inventory_and_shows_no_password(web, tmp_path):
    registries = {web.host: {"plain_http": True, "username": "a", "password": "pull-Secret-1"}}
    web.guard = lambda path, login: (401, {"WWW-Authenticate": "Basic"}) if "/v2/" in path and not login else None
    given = web.variables(kube_bundle_path="out.tar", kube_kubeadm_patches=ETCD_PATCH, kube_registries=registries)
    (tmp_path / "vars.json").write_text(json.dumps(given))
    output = playbook(tmp_path, "-vvv", "-e", "@vars.json")
    assert "changed=1    unreachable=0    failed=0" in output, output
    assert "Secret" not in output
    assert (tmp_path / "out.tar").is_file()


def test_the_playbook_takes_each_hosts_variables_and_connects_to_none(web, tmp_path):
    shared = web.variables(kube_kubeadm_patches=ETCD_PATCH, kube_version="{{ release }}", release="1.34.3")
    shared |= {"kube_bundle_path": "out", "kube_node_ips": "{{ a_fact }}", "ansible_connection": "no_such_plugin"}
    inventory = {
        "kube_control_plane": {"hosts": {"cp.invalid": {}}, "vars": shared},
        "kube_workers": {"hosts": {"w.invalid": {"release": "1.33.4"}}, "vars": shared},
    }
    (tmp_path / "hosts.json").write_text(json.dumps(inventory))
    output = playbook(tmp_path, "-i", "hosts.json")
    assert "changed=1    unreachable=0    failed=0" in output, output
    held = Reader(str(tmp_path / "out")).manifest().programs
    assert [item.version for item in held if item.name == "kubelet"] == ["1.33.4", "1.34.3"]


def test_a_fault_for_one_host_stops_all_hosts(web, tmp_path):
    built(path := tmp_path / "bundle", node(web))
    variables = {name.removeprefix("kube_"): value for name, value in web.variables().items()}

    def preflight(**of_worker):
        controller = Controller(
            {name: machine(name) for name in ("cp1", "w1")}, kubeadm_patches=ETCD_PATCH, **variables
        )
        controller.variables["cp1"]["kube_bundle_path"] = str(path)
        controller.variables["w1"] |= {"kube_bundle_path": str(path), **of_worker}
        return controller.preflight()

    assert preflight()["joins"]
    assert "w1: It lacks runc 1.1.4" in preflight(kube_runc_version="1.1.4")["msg"]
