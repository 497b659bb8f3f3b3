"""Pulls images from registries on loopback, and imports them into real containerds."""

import contextlib
import json
import os
import subprocess
import tarfile

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils import paths, versions
from ansible_collections.baremetal.kube.plugins.module_utils.clients import cri, protobuf
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.poller import Deadline
from ansible_collections.baremetal.kube.plugins.module_utils.resources.images import ImagesConfig, load
from ansible_collections.baremetal.kube.plugins.module_utils.resources.resource import LacksFiles
from ansible_collections.baremetal.kube.plugins.module_utils.system.changes import Changes
from ansible_collections.baremetal.kube.plugins.plugin_utils.bundle import oci
from labkit import images, programs
from labkit.shell import wait_for
from support import bundles, pki

PASSWORD = "pull-Secret-1"
HTPASSWD = "puller:$2b$04$uInpoVc/KNCOOYcIqGIllex28/k6epy/AimB5RaQ3Vm2BR1iz8qvW\n"


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def web():
    with bundles.Web() as server:
        yield server


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    """The real registry with TLS and a password: its host, and its entry for kube_registries."""
    directory, authority = tmp_path_factory.mktemp("registry"), pki.Authority()
    (directory / "htpasswd").write_text(HTPASSWD)
    auth = {"htpasswd": {"realm": "test", "path": str(directory / "htpasswd")}}
    tls = authority.issue("registry", hosts=["127.0.0.1"])
    with bundles.docker_registry(directory, images.storage(), tls, auth=auth) as host:
        yield host, {"ca": authority.certificate, "username": "puller", "password": PASSWORD}


def pull(directory, name, registries, architecture="amd64"):
    path = directory / f"{bundles.digest(name.encode())[7:15]}.tar"
    with open(path, "w+b") as target:
        settings = bundles.settings({"kube_registries": registries})
        return path, oci.pull(name, architecture, settings, {}, target, str(directory))


def plain(web, **more):
    return {web.host: {"plain_http": True, **more}}


FAULTS = {
    "no password": ({"username", "password"}, {}, "HTTP 401. If the image exists, give a username and password"),
    "a wrong password": (set(), {"password": "wrong-Secret"}, "HTTP 401. Check the username and password"),
    "an unknown authority": ({"ca"}, {}, "its TLS certificate is not trusted.* Give its ca"),
}


@pytest.mark.parametrize(("without", "change", "message"), FAULTS.values(), ids=list(FAULTS))
def test_a_refused_pull_names_the_remedy(private, tmp_path, without, change, message):
    host, entry = private
    entry = {key: value for key, value in entry.items() if key not in without} | change
    with pytest.raises(KubeError, match=message) as caught:
        pull(tmp_path, f"{host}/pause:3.10", {host: entry})
    assert "Secret" not in str(caught.value)


def test_a_mirror_is_asked_first_with_its_own_login(private, web, tmp_path):
    host, entry = private
    with bundles.Web() as empty:
        mirrors = plain(web, mirrors=[empty.url, f"https://{host}"], username="other", password="other")
        pull(tmp_path, f"{web.host}/pause:3.10", {**mirrors, host: entry})
    assert empty.requests == [(f"/v2/pause/manifests/3.10?ns=127.0.0.1%3A{web.server_port}", None)]
    assert web.requests == []


def test_a_token_is_fetched_once_and_does_not_follow_a_redirect(web, tmp_path):
    web.image("app:1")
    web.files["/token"] = b'{"access_token": "granted"}'
    with bundles.Web() as storage:
        storage.files = web.files

        def guard(path, authorization):
            if path.startswith("/token"):
                return None if authorization == "Basic YTpi" else (401, {})
            if authorization != "Bearer granted":
                return 401, {"WWW-Authenticate": f'Bearer realm="{web.url}/token",service="test"'}
            return 307, {"Location": storage.url + path}

        web.guard = guard
        pull(tmp_path, f"{web.host}/app:1", plain(web, username="a", password="b"))
        assert [path for path, _ in web.requests if "token" in path] == [
            "/token?scope=repository%3Aapp%3Apull&service=test"
        ]

        storage.guard = lambda *_: (401, {"WWW-Authenticate": f'Bearer realm="{storage.url}/token"'})
        with pytest.raises(KubeError, match=f"HTTP 401. {web.host} redirects to {storage.host}, which refuses"):
            pull(tmp_path, f"{web.host}/app:1", plain(web, username="a", password="b"))
    assert {authorization for _, authorization in storage.requests} == {None}


def challenging(server, login, token, then):
    """Return a guard that gives `token` for `login`, and leaves the requests that show it to `then`."""
    server.files["/token"] = json.dumps({"token": token}).encode()

    def guard(path, authorization):
        if path.startswith("/token"):
            return None if authorization == login else (401, {})
        if authorization != f"Bearer {token}":
            return 401, {"WWW-Authenticate": f'Negotiate, Bearer realm="{server.url}/token", Basic realm="other"'}
        return then(path)

    return guard


def test_a_redirect_within_the_registry_is_authorised(web, tmp_path):
    web.image("moved:1")

    def moved(path):
        return (308, {"Location": path.replace("app", "moved")}) if "app" in path else None

    web.guard = challenging(web, "Basic YTpi", "own", moved)
    pull(tmp_path, f"{web.host}/app:1", plain(web, username="a", password="b"))
    assert {authorization for path, authorization in web.requests if "moved" in path} == {"Bearer own"}
    assert web.agents == {"baremetal.kube"}


def test_the_host_behind_a_redirect_gets_an_anonymous_token_of_its_own(web, tmp_path):
    with bundles.Web() as backend:
        backend.image("app:1")
        backend.guard = challenging(backend, None, "theirs", lambda _: None)
        web.guard = challenging(web, "Basic YTpi", "own", lambda path: (307, {"Location": backend.url + path}))
        pull(tmp_path, f"{web.host}/app:1", plain(web, username="a", password="b"))
    assert {authorization for _, authorization in backend.requests} == {None, "Bearer theirs"}
    assert {authorization for _, authorization in web.requests} == {None, "Basic YTpi", "Bearer own"}
    assert sum(path.startswith("/token") for path, _ in backend.requests) == 1


def test_the_host_behind_a_redirect_cannot_ask_for_the_password(web, tmp_path):
    with bundles.Web() as backend:
        backend.guard = lambda *_: (401, {"WWW-Authenticate": 'Basic realm="backend"'})
        web.guard = lambda path, _: (307, {"Location": f"{backend.url}{path}?signature=Secret"})
        with pytest.raises(KubeError, match=f"redirects to {backend.host}, which refuses") as caught:
            pull(tmp_path, f"{web.host}/app:1", plain(web, username="a", password="b"))
    assert [authorization for _, authorization in backend.requests] == [None]
    assert "Secret" not in str(caught.value)


def test_a_token_service_that_refuses_blames_the_login(web, tmp_path):
    web.guard = challenging(web, "Basic YTpi", "own", lambda _: None)
    with pytest.raises(KubeError, match=f"HTTP 401. Check the username and password for {web.host}"):
        pull(tmp_path, f"{web.host}/app:1", plain(web, username="a", password="c"))


@pytest.mark.parametrize("throttled", ["/token", "/manifests/", "/blobs/"])
def test_a_registry_is_left_alone_for_as_long_as_it_asks(web, tmp_path, monkeypatch, throttled):
    pauses, refusals = [], [(429, {"Retry-After": "7"})] * 4
    monkeypatch.setattr(Deadline, "pause", lambda _, pause: pauses.append(pause))
    web.image("app:1")
    guard = challenging(web, None, "own", lambda _: None)
    web.guard = lambda path, shown: refusals.pop() if throttled in path and refusals else guard(path, shown)
    pull(tmp_path, f"{web.host}/app:1", plain(web))
    assert sum(pauses) == 28


def test_an_index_gives_the_architecture_asked_for(web, tmp_path):
    web.image("app:1", ["amd64", "arm64"])
    path, identifier = pull(tmp_path, f"{web.host}/app:1", plain(web), "arm64")
    with tarfile.open(path) as archive:
        assert json.load(archive.extractfile(f"blobs/sha256/{identifier[7:]}"))["architecture"] == "arm64"


@pytest.mark.parametrize("index", [True, False])
def test_a_missing_architecture_is_named(web, tmp_path, index):
    web.image("app:1", index=index)
    with pytest.raises(KubeError, match=r"app:1 for arm64:\s+It is built for linux/amd64 only"):
        pull(tmp_path, f"{web.host}/app:1", plain(web), "arm64")


@pytest.mark.parametrize("position", range(3), ids=["configuration", "layer", "manifest"])
def test_content_that_does_not_match_its_digest_is_refused(web, tmp_path, position):
    web.image("app:1")
    web.files[list(web.files)[position]] += b" "
    with pytest.raises(KubeError, match="discarded"):
        pull(tmp_path, f"{web.host}/app:1", plain(web))


def test_a_web_page_is_not_taken_for_an_image(web, tmp_path):
    web.files["/v2/app/manifests/1"] = b"<html>"
    with pytest.raises(KubeError, match="did not answer with an OCI or Docker v2 image"):
        pull(tmp_path, f"{web.host}/app:1", plain(web))


@contextlib.contextmanager
def containerd(version, directory, monkeypatch):
    """A containerd with its own files, mounts, /run and network, at which the collection's paths point."""
    monkeypatch.setattr(paths, "CONTAINERD", str(programs.containerd(version) / "containerd"))
    monkeypatch.setattr(paths, "CONTAINERD_SOCKET", f"{directory}/sock")
    (directory / "config.toml").write_text(f"""
        version = 2
        root = "{directory}/root"
        state = "{directory}/state"
        disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.nri.v1.nri"]
        grpc.address = "{directory}/sock"
        [plugins."io.containerd.grpc.v1.cri"]
        containerd.snapshotter = "native"
        cni.conf_dir = "{directory}/cni"
        cni.bin_dir = "{directory}/cni"
    """)
    script = 'mount -t tmpfs none /run && ip link set lo up && exec "$@"'
    command = ["unshare", "--mount", "--net", "sh", "-c", script, "-", paths.CONTAINERD]
    with bundles.running([*command, "--config", directory / "config.toml"], directory / "log"):
        yield


def pinned_for_the_kubelet():
    listed = map(protobuf.fields, cri.call("ListImages", service="ImageService")[1])
    return {name.decode() for image in listed if any(image[8]) for name in (*image[2], *image[3])}


@pytest.mark.skipif(os.geteuid() != 0, reason="containerd needs root")
@pytest.mark.parametrize("version", programs.CONTAINERD_SUITES)
def test_containerd_takes_the_archives(version, private, web, tmp_path_factory, monkeypatch):
    directory, (host, entry) = tmp_path_factory.mktemp("ctr"), private
    pause, tagged = f"{host}/pause:3.10", f"{web.host}/app:1"
    web.image("app:1", ["arm64", "amd64"])
    by_digest = f"{web.host}/other@{web.image('other:1', ['386', 'arm64', 'amd64'])}"
    pulled = {name: pull(directory, name, {host: entry, **plain(web)}) for name in (pause, tagged, by_digest)}
    wanted = {name: identifier for name, (_, identifier) in pulled.items()}

    def chunks(**change):
        found = {}
        for name, (path, _) in pulled.items():
            (piece := path.with_suffix(".piece")).write_bytes(content := path.read_bytes())
            found[name] = {"path": path.name, "sha256": bundles.digest(content)[7:], "chunks": [str(piece)], **change}
        return found

    def call(chunks, check=False, images=wanted):
        changes = Changes(check)
        local = versions.containerd(versions.parse_version(version)).imports_through_transfer
        try:
            load(ImagesConfig(images, chunks, "amd64", "native", local, 30, 30), str(directory), changes)
        except LacksFiles as lack:
            return lack.names
        return changes.actions

    monkeypatch.setattr(paths, "CONTAINERD_SOCKET", f"{directory}/sock")
    predicted = call({}, check=True)
    with containerd(version, directory, monkeypatch):
        assert call({}) == list(wanted)
        with pytest.raises(KubeError, match="arrived with checksum"):
            call(chunks(sha256="0" * 64))
        assert cri.images() == {}

        assert call(chunks()) == predicted
        assert cri.images().items() >= wanted.items()
        assert call({}) == call({}, check=True) == []
        if version != "1.6.20":
            assert pinned_for_the_kubelet() >= set(wanted)

        ctr = [programs.containerd(version) / "ctr", "--address", paths.CONTAINERD_SOCKET, "--namespace=k8s.io"]
        subprocess.run([*ctr, "images", "remove", tagged], check=True, capture_output=True)
        wait_for("CRI to notice", lambda: tagged not in cri.images())
        assert call({}) == [tagged]
        assert call({}, images={pause: wanted[pause]}) == [f"unpin {by_digest}"]
        assert call({}, images={pause: wanted[pause]}) == []
