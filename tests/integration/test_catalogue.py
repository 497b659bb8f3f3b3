"""The catalogue is refreshed from download sites on loopback, and then judges their files."""

import io
import itertools
import json
from datetime import date

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.binaries.install import download, install
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.system.changes import Changes
from ansible_collections.baremetal.kube.plugins.module_utils.system.state import State
from ansible_collections.baremetal.kube.plugins.module_utils.versions import Version
from ansible_collections.baremetal.kube.plugins.plugin_utils import catalogue
from ansible_collections.baremetal.kube.plugins.plugin_utils.render.artifacts import artifacts
from support import bundles
from support.apiserver import free_ports
from tools.catalogue import refreshed

NEWEST = Version(1, 38, 1)


def files(web, version=NEWEST, architecture="amd64", **variables):
    given = {"kube_containerd_version": "2.3.9", "kube_runc_version": "1.4.3", "kube_checksums_from": "catalogue"}
    return artifacts(bundles.settings(web.variables(**given | variables)), version, architecture)


@pytest.fixture
def web(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with bundles.Web() as server:
        server.files["/kubernetes/stable-1.38.txt"] = b"v1.38.1\n"
        for patch, architecture, static in itertools.product((0, 1), ("amd64", "arm64"), (False, True)):
            for artifact in files(server, NEWEST._replace(patch=patch), architecture, kube_containerd_static=static):
                server.release(artifact, artifact.url.encode())
        yield server


def test_a_site_that_replaces_a_file_and_its_checksum_does_not_pass(web, monkeypatch):
    data = refreshed(json.loads(catalogue.PATH.read_bytes()), bundles.settings(web.variables()), date(2028, 1, 1))
    monkeypatch.setattr(catalogue, "_data", lambda: data)
    assert (catalogue.supported(date(2028, 1, 1)), len(data["checksums"]["kubelet"])) == (["1.38.1"], 4)
    for artifact in files(web):
        assert download(artifact, io.BytesIO(), 5, {}) == artifact.catalogued
        web.release(artifact, b"rebuilt")
        with pytest.raises(KubeError, match="kube_checksums_from: site"):
            download(artifact, io.BytesIO(), 5, {})
    assert refreshed(data, bundles.settings(web.variables()), date(2028, 1, 1)) == data
    rebuilt = download(files(web, kube_checksums_from="site")[0], io.BytesIO(), 5, {})
    assert download(files(web, kube_checksums={"kubelet": rebuilt})[0], io.BytesIO(), 5, {}) == rebuilt


def check(artifacts, tmp_path):
    changes = Changes(check_mode=True)
    install(artifacts, State(str(tmp_path)), changes, 5, {})
    return changes


def test_check_mode_finds_the_downloads_that_do_not_exist(web, tmp_path):
    assert check(files(web), tmp_path).warnings == []
    with pytest.raises(KubeError, match=r"v1\.38\.7/bin/linux/amd64/kubelet: HTTP 404.*kubeadm: HTTP 404"):
        check(files(web, NEWEST._replace(patch=7)), tmp_path)
    with pytest.raises(KubeError, match="there is no such file"):
        check(files(web, kube_runc_url=f"file://{tmp_path}"), tmp_path)


def test_it_only_warns_of_a_site_that_does_not_answer(web, tmp_path):
    (warning,) = check(files(web, kube_runc_url=f"http://127.0.0.1:{free_ports(1)[0]}"), tmp_path).warnings
    assert "It cannot be told whether 127.0.0.1" in warning
