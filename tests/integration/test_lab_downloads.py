"""Where the lab gets its programs on a machine without micromamba, with a stand-in for the sites on loopback."""

import hashlib
import io
import shutil
import tarfile

import pytest
from labkit import cache, programs
from labkit.shell import LabError, call
from support import loopback
from support.tables import rows

HELM = f"/get.helm.sh/helm-v{programs.HELM_VERSION}-linux-amd64.tar.gz"
RELEASES = "/github.com/{}/releases/download/v{}/{}"


def program(name):
    return f"#!/bin/sh\necho {name}\n".encode()


def archive(*names):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name in names:
            content, member = program(name.rpartition("/")[2]), tarfile.TarInfo(name)
            member.size, member.mode, member.uid = len(content), 0o755, 1001
            tar.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def whole(content):
    return loopback.reply(200, content.decode("latin-1")).decode().encode("latin-1")


def upstream():
    """The answer to each path. GitHub redirects, and its checksum files also name the file."""
    bare = {
        f"/dl.k8s.io/release/v1.34.3/bin/linux/amd64/{name}": program(name)
        for name in programs.NODE_PROGRAMS + programs.IMAGE_PROGRAMS
    }
    bare[HELM] = archive("linux-amd64/LICENSE", "linux-amd64/helm")
    on_github = {
        RELEASES.format("coredns/coredns", "1.8.4", "coredns_1.8.4_linux_amd64.tgz"): archive("coredns"),
        RELEASES.format("containernetworking/plugins", "1.3.0", "cni-plugins-linux-amd64-v1.3.0.tgz"): archive(
            "./bridge", "./loopback"
        ),
    }
    answers = {}
    for path, content in (bare | on_github).items():
        name = f"  {path.rpartition('/')[2]}\n" if path in on_github else ""
        answers[f"{path}.sha256"] = loopback.reply(200, hashlib.sha256(content).hexdigest() + name)
        answers[path] = whole(content)
    for path in on_github:
        answers[f"/assets{path}"], answers[path] = answers[path], loopback.reply(302, "", f"Location: /assets{path}")
    return answers


@pytest.fixture
def sites(tmp_path, monkeypatch):
    """The sites' answers, for a machine with an empty cache, and no programs but tar and gzip."""
    answers = upstream()
    for name in ("tar", "gzip"):
        (tmp_path / name).symlink_to(shutil.which(name))
    for name, value in {"PATH": tmp_path, "XDG_CACHE_HOME": tmp_path, "no_proxy": "*"}.items():
        monkeypatch.setenv(name, str(value))

    def answer(connection):
        connection.sendall(answers.get(loopback.read_head(connection).split()[1], loopback.reply(404)))

    with loopback.serving(answer) as port:
        for name in ("KUBERNETES_SITE", "HELM_SITE", "GITHUB"):
            site = getattr(programs, name).replace("https://", f"http://127.0.0.1:{port}/")
            monkeypatch.setattr(programs, name, site)
        yield answers


FETCHED = {
    "Kubernetes": (programs.kubernetes, programs.NODE_PROGRAMS + programs.IMAGE_PROGRAMS),
    "CoreDNS": (programs.coredns, ["coredns"]),
    "CNI plugins": (lambda: programs.cni_plugins("1.3.0"), ["bridge", "loopback"]),
    "Helm": (programs.helm, ["helm"]),
}


@rows(("fetch", "names"), FETCHED)
def test_programs_arrive_ready_to_run_and_are_fetched_once(sites, fetch, names):
    directory = fetch()
    assert {path.name: call(path).stdout for path in directory.iterdir()} == {name: f"{name}\n" for name in names}
    assert {path.stat().st_uid for path in directory.iterdir()} == {directory.stat().st_uid}
    sites.clear()
    assert fetch() == directory


FAULTS = {
    "another file": (HELM, whole(archive("linux-amd64/helm")), "does not match its published checksum"),
    "a download that is cut": (HELM, upstream()[HELM][:-10], r"Cannot download \S+\.tar\.gz: IncompleteRead"),
    "no checksum": (f"{HELM}.sha256", loopback.reply(404), r"Cannot download \S+\.sha256: HTTP Error 404"),
    "an empty checksum": (f"{HELM}.sha256", loopback.reply(200), "does not match its published checksum"),
    "a portal's page": (f"{HELM}.sha256", whole(b"<html>\xff"), "does not match its published checksum"),
}


@rows(("path", "answer", "message"), FAULTS)
def test_a_bad_download_is_named_and_not_kept(sites, path, answer, message):
    good, sites[path] = sites[path], answer
    with pytest.raises(LabError, match=message):
        programs.helm()
    assert list(cache.root().glob("helm-*")) == []
    sites[path] = good
    assert call(programs.helm() / "helm").stdout == "helm\n"
