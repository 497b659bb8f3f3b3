"""Installs into temporary paths from a file server on loopback, which has the upstream sites' layouts."""

import base64
import contextlib
import dataclasses
import hashlib
import io
import os
import tarfile

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.binaries.download import Downloader
from ansible_collections.baremetal.kube.plugins.module_utils.binaries.install import install
from ansible_collections.baremetal.kube.plugins.module_utils.clients.web import bypasses_proxy, shares_login
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.poller import Deadline
from ansible_collections.baremetal.kube.plugins.module_utils.system.changes import Changes
from ansible_collections.baremetal.kube.plugins.module_utils.system.state import State
from ansible_collections.baremetal.kube.plugins.module_utils.versions import CNI_PLUGINS, parse_version
from ansible_collections.baremetal.kube.plugins.plugin_utils.render.artifacts import artifacts
from support import loopback, nodes
from support.modules import snapshot
from support.pki import Authority

RELEASES = {"containerd_version": "2.1.9", "runc_version": "1.5.1", "cni_plugins_version": "1.9.1"}
KUBELET = "/kubernetes/v1.34.3/bin/linux/amd64/kubelet"
CONTAINERD = "/containerd/v2.1.9/containerd-2.1.9-linux-amd64.tar.gz"


def program(name, version, architecture="amd64"):
    return f"#!/bin/sh\necho {name} v{version} {architecture}\n".encode()


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def archive(prefix, names, version, architecture):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as tar:
        for name in [*names, "LICENSE"]:
            member, data = tarfile.TarInfo(prefix + name), program(name, version, architecture)
            member.size, member.uid, member.gid, member.mode = len(data), 1001, 1001, 0o6777
            tar.addfile(member, io.BytesIO(data))
    return content.getvalue()


def upstream():
    files, runc_sums = {}, []

    def publish(path, content, suffix, with_name):
        files[path] = content
        files[path + suffix] = (sha256(content) + (f"  {path.rpartition('/')[2]}\n" if with_name else "")).encode()

    for arch in ("amd64", "arm64"):
        for version in ("1.30.3", "1.34.3", "1.34.4"):
            for name in ("kubelet", "kubeadm", "kubectl"):
                publish(
                    f"/kubernetes/v{version}/bin/linux/{arch}/{name}", program(name, version, arch), ".sha256", False
                )
        content = archive("bin/", ["containerd", "containerd-shim-runc-v2", "ctr"], "2.1.9", arch)
        publish(f"/containerd/v2.1.9/containerd-2.1.9-linux-{arch}.tar.gz", content, ".sha256sum", True)
        content = archive("./", CNI_PLUGINS, "1.9.1", arch)
        publish(f"/cni_plugins/v1.9.1/cni-plugins-linux-{arch}-v1.9.1.tgz", content, ".sha256", True)
        content = archive("", ["crictl"], "1.30.0", arch)
        publish(f"/crictl/v1.30.0/crictl-v1.30.0-linux-{arch}.tar.gz", content, ".sha256", False)
        files[f"/runc/v1.5.1/runc.{arch}"] = content = program("runc", "1.5.1", arch)
        runc_sums.append(f"{sha256(content)}  runc.{arch}")
    signed = ["-----BEGIN PGP SIGNED MESSAGE-----", "Hash: SHA256", "", *runc_sums, "-----BEGIN PGP SIGNATURE-----"]
    return files | {"/runc/v1.5.1/runc.sha256sum": "\n".join(signed).encode()}


class Site:
    """Serves `files`, also when it is asked as a proxy. A path's `faults` are sent first, one for each request."""

    def __init__(self):
        self.files, self.faults, self.requests = upstream(), {}, []
        self.url = None

    def __call__(self, connection):
        head = loopback.read_head(connection)
        self.requests.append(head)
        target = head.split()[1]
        path = target if target.startswith("/") else "/" + target.split("/", 3)[3]
        if self.faults.get(path):
            connection.sendall(self.faults[path].pop(0))
        elif path in self.files:
            connection.sendall(f"HTTP/1.1 200 -\r\nContent-Length: {len(self.files[path])}\r\n\r\n".encode())
            connection.sendall(self.files[path])
        else:
            connection.sendall(loopback.reply(404))

    def redirect(self, path, other):
        self.faults[path] = [loopback.reply(302, "", f"Location: {other.url}{path}")]


@pytest.fixture
def new_site(monkeypatch):
    monkeypatch.setattr(Deadline, "pause", lambda *_: None)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with contextlib.ExitStack() as stack:

        def start(tls=None):
            site = Site()
            site.url = f"{'https' if tls else 'http'}://127.0.0.1:{stack.enter_context(loopback.serving(site, tls))}"
            return site

        yield start


@pytest.fixture
def site(new_site):
    return new_site()


@pytest.fixture
def bin_dir(tmp_path):
    return tmp_path / "usr/local/bin"


@pytest.fixture
def converge(site, tmp_path):
    def run(only=None, version="1.34.3", architecture="amd64", check=False, proxy=None, url=site.url, **variables):
        urls = {
            f"{name}_url": f"{url}/{name}" for name in ("kubernetes", "containerd", "runc", "cni_plugins", "crictl")
        }
        wanted = [
            dataclasses.replace(artifact, paths=[f"{tmp_path}{path}" for path in artifact.paths])
            for artifact in artifacts(
                nodes.settings(**RELEASES, **urls, **variables), parse_version(version), architecture
            )
            if only is None or artifact.name in only.split()
        ]
        changes = Changes(check)
        install(wanted, State(str(tmp_path / "state")), changes, 60, proxy or {})
        return changes

    return run


@pytest.mark.parametrize(("version", "architecture"), [("1.34.3", "amd64"), ("1.30.3", "arm64")])
def test_a_blank_host_gets_everything_once(converge, site, tmp_path, bin_dir, version, architecture):
    predicted = converge(None, version, architecture, check=True)
    assert ({"Range: bytes=0-0" in request for request in site.requests}, snapshot(tmp_path)) == ({True}, {})
    site.requests.clear()
    assert converge(None, version, architecture).report(False) == predicted.report(False)
    assert (bin_dir / "crictl").exists() == (version == "1.30.3")
    installed = [*bin_dir.iterdir(), *(tmp_path / "opt/cni/bin").iterdir()]
    assert sorted(map(str, installed)) == sorted(predicted.paths)
    for path in installed:
        assert path.read_text().split()[2::2] == [path.name, architecture]
        assert (path.stat().st_uid, path.stat().st_gid, path.stat().st_mode & 0o7777) == (
            os.getuid(),
            os.getgid(),
            0o755,
        )

    site.requests.clear()
    before = snapshot(tmp_path)
    assert not converge(None, version, architecture).changed
    assert (site.requests, snapshot(tmp_path)) == ([], before)


def test_a_program_that_someone_else_installed_is_kept(converge, site, bin_dir):
    bin_dir.mkdir(parents=True)
    (bin_dir / "kubelet").write_bytes(program("theirs", "1.34.3"))
    (bin_dir / "kubelet").chmod(0o755)
    assert (converge("kubelet").paths, site.requests) == ([], [])


def test_a_tampered_program_is_replaced(converge, bin_dir):
    converge("kubelet containerd")
    path = bin_dir / "ctr"
    status, good = path.stat(), path.read_bytes()
    path.write_bytes(good.replace(b"ctr", b"bad"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert converge("kubelet containerd").actions == ["install containerd 2.1.9"]
    assert path.read_bytes() == good


CUT = b"HTTP/1.1 200 -\r\nContent-Length: 100\r\n\r\n#!/bin"
NEWER = KUBELET.replace("1.34.3", "1.34.4")
FAULTS = {
    "cut": (NEWER, CUT, "cut after 6 of 100 bytes"),
    "cut between chunks": (NEWER, b"HTTP/1.1 200 -\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n#!\r\n", "was cut"),
    "corrupt": (NEWER, loopback.reply(200, "other"), "not the expected"),
    "missing": (NEWER, loopback.reply(404), "HTTP 404.*version exists"),
    "overloaded": (NEWER, loopback.reply(503), "3 tries: HTTP 503"),
    "a login page for a checksum": (f"{NEWER}.sha256", loopback.reply(200, "<html>"), "holds no SHA-256"),
    "another file's checksum": (f"{NEWER}.sha256", loopback.reply(200, "0" * 64 + "  kubeadm"), "holds no SHA-256"),
}


@pytest.mark.parametrize(("path", "fault", "message"), FAULTS.values(), ids=list(FAULTS))
def test_one_bad_download_replaces_no_program(converge, site, tmp_path, bin_dir, path, fault, message):
    converge("kubelet kubeadm")
    before = snapshot(bin_dir)
    site.faults[path] = [fault] * 3
    with pytest.raises(KubeError, match=message):
        converge("kubelet kubeadm", "1.34.4")
    assert snapshot(bin_dir) == before
    assert os.listdir(tmp_path / "state") == ["state.json"]


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"no archive", "not a readable archive"), (archive("bin/", ["ctr"], "0", ""), "lacks containerd")],
    ids=["no archive", "an incomplete one"],
)
def test_a_bad_archive_with_the_right_checksum_replaces_nothing(converge, site, bin_dir, content, message):
    converge("containerd")
    before = snapshot(bin_dir)
    site.files[CONTAINERD] = content
    with pytest.raises(KubeError, match=message):
        converge("containerd", checksums={"containerd/amd64": sha256(content)})
    assert snapshot(bin_dir) == before


def test_a_passing_fault_is_outlasted_and_a_pinned_checksum_is_not_fetched(converge, site, bin_dir):
    site.faults[KUBELET] = [CUT, loopback.reply(503)]
    converge("kubelet", checksums={"kubelet": sha256(site.files[KUBELET])})
    assert (bin_dir / "kubelet").read_bytes() == site.files[KUBELET]
    assert [head.split()[1] for head in site.requests] == [KUBELET] * 3


def test_a_directory_serves_as_a_site(converge, site, tmp_path):
    for path in (KUBELET, f"{KUBELET}.sha256"):
        (file := tmp_path / f"mirror{path}").parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(site.files[path])
    assert converge("kubelet", url=f"file://{tmp_path}/mirror").changed


def test_a_login_does_not_follow_a_redirect_to_another_site(converge, site, new_site):
    site.redirect(KUBELET, other := new_site())
    converge("kubelet", url=site.url.replace("//", "//me:p%40ss@"))
    assert all(base64.b64encode(b"me:p@ss").decode() in head for head in site.requests)
    assert ["Authorization" in head for head in other.requests] == [False]


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_a_login_follows_a_redirect_within_its_site_and_each_hop_names_us(converge, site, status):
    site.files["/moved%20here"] = site.files[KUBELET]
    site.faults[KUBELET] = [loopback.reply(status, "", "Location: /moved here")]
    converge("kubelet", url=site.url.replace("//", "//me:pass@"))
    assert site.requests[-1].startswith("GET /moved%20here ")
    for head in site.requests:
        assert base64.b64encode(b"me:pass").decode() in head
        assert "User-Agent: baremetal.kube\r\n" in head


@pytest.mark.parametrize(
    ("site", "url", "expected"),
    [
        ("https://a.test/x", "https://A.test:443/y", True),
        ("http://a.test", "https://a.test", True),
        ("https://a.test", "http://a.test", False),
        ("http://a.test:8080", "https://a.test", False),
        ("https://a.test", "https://a.test:8443", False),
        ("https://a.test", "https://cdn.a.test", False),
        ("https://a.test", "https://a.test@b.test", False),
    ],
)
def test_where_a_login_may_go(site, url, expected):
    assert shares_login(site, url) is expected


def test_a_refusal_behind_a_redirect_is_not_blamed_on_the_login(converge, site, new_site):
    site.redirect(KUBELET, other := new_site())
    other.faults[KUBELET] = [loopback.reply(401)]
    with pytest.raises(KubeError, match=f"came from {other.url.removeprefix('http://')}, to which it redirects"):
        converge("kubelet", url=site.url.replace("//", "//me:pass@"))


def test_redirects_have_an_end(converge, site):
    site.faults[KUBELET] = [loopback.reply(302, "", f"Location: {KUBELET}")] * 11
    with pytest.raises(KubeError, match="redirects more than 10 times"):
        converge("kubelet")


LATER = {
    "seconds": (["Retry-After: 7"], 7),
    "a date": (["Date: Mon, 01 Jan 2001 10:00:00 GMT", "Retry-After: Mon, 01 Jan 2001 10:00:09 GMT"], 9),
    "a date that is past": (["Retry-After: Mon, 01 Jan 2001 10:00:09 GMT"], 1),
    "nonsense": (["Retry-After: soon"], 1),
}


@pytest.mark.parametrize(("headers", "seconds"), LATER.values(), ids=list(LATER))
def test_a_site_is_left_alone_for_as_long_as_it_asks(converge, site, monkeypatch, headers, seconds):
    pauses = []
    monkeypatch.setattr(Deadline, "pause", lambda _, pause: pauses.append(pause))
    site.faults[KUBELET] = [loopback.reply(status, "", *headers) for status in (429, 503)]
    assert converge("kubelet").changed
    assert sum(pauses) == 2 * seconds


@pytest.mark.parametrize(("seconds", "tries", "message"), [(1, 10, "in 10 tries"), (3600, 1, "kube_download_timeout")])
def test_a_site_that_asks_for_too_much_patience_is_given_up(converge, site, seconds, tries, message):
    site.faults[KUBELET] = [loopback.reply(429, "", f"Retry-After: {seconds}")] * 20
    with pytest.raises(KubeError, match=message):
        converge("kubelet")
    assert len(site.faults[KUBELET]) == 20 - tries


def test_a_redirect_does_not_leave_https(converge, site, new_site, tmp_path, monkeypatch):
    authority = Authority()
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    (tmp_path / "ca.pem").write_text(authority.certificate)
    secure = new_site(authority.issue("site", hosts=["127.0.0.1"]).server_context(tmp_path))
    secure.redirect(f"{KUBELET}.sha256", site)
    with pytest.raises(KubeError, match="redirects to http"):
        converge("kubelet", url=secure.url)
    assert site.requests == []


def test_no_proxy_is_decided_anew_after_each_redirect(converge, site, new_site):
    proxy, direct = new_site(), new_site()
    proxy.redirect(KUBELET, direct)
    direct.redirect(KUBELET, site)
    settings = {"http_proxy": proxy.url.replace("//", "//me:pass@"), "no_proxy": direct.url.removeprefix("http://")}
    converge("kubelet", proxy=settings)
    assert [head.split()[1] for head in proxy.requests] == [site.url + KUBELET + end for end in (".sha256", "", "")]
    assert all("proxy-authorization" in head.lower() for head in proxy.requests)
    assert (["authorization" in head.lower() for head in direct.requests], site.requests) == ([False], [])


def test_a_short_write_is_no_cut_download(site):
    class Cramped(io.BytesIO):
        def write(self, data):
            return super().write(data[:3])

    Downloader(60, {}).save_verified(site.url + KUBELET, sha256(site.files[KUBELET]), Cramped())


NO_PROXY = {
    "a domain": ("a.test", "b.test, A.test", True),
    "its subdomain": ("x.a.test", "a.test", True),
    "a longer name": ("xa.test", "a.test", False),
    "a dot means subdomains": ("x.a.test", "*.a.test", True),
    "and only those": ("a.test", ".a.test", False),
    "a CIDR": ("10.1.2.3", "10.0.0.0/8", True),
    "the other family": ("fd00::1", "10.0.0.0/8", False),
    "an address with its port": ("fd00::1", "[fd00::1]:443", True),
    "another port": ("a.test", "a.test:80", False),
    "everything": ("a.test", "*", True),
    "nothing": ("a.test", ",", False),
}


@pytest.mark.parametrize(("host", "no_proxy", "expected"), NO_PROXY.values(), ids=list(NO_PROXY))
def test_no_proxy(host, no_proxy, expected):
    assert bypasses_proxy(host, no_proxy, 443) == expected
