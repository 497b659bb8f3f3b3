"""Image names, registry endpoints and the manifest's format."""

import json

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.plugin_utils.bundle import manifest, reference, registry

DIGEST = "sha256:" + "a" * 64
NAMES = {
    "busybox": "docker.io/library/busybox:latest",
    "team/app:1": "docker.io/team/app:1",
    "index.docker.io/app:1": "docker.io/library/app:1",
    "localhost/app": "localhost/app:latest",
    "site:5000/a/b_c:v1.2-x": "site:5000/a/b_c:v1.2-x",
    "[::1]:5000/app:1": "[::1]:5000/app:1",
    f"site.example/app:1@{DIGEST}": f"site.example/app@{DIGEST}",
}


@pytest.mark.parametrize(("given", "expected"), NAMES.items())
def test_a_name_is_completed_as_cri_does(given, expected):
    assert reference.normalised(given) == expected


@pytest.mark.parametrize("given", ["", "App", "site.example/", "site.example/../a", "a@sha256:1", "https://a/b", "a:"])
def test_a_malformed_name_is_refused(given):
    with pytest.raises(KubeError, match="is not an image's name"):
        reference.parse(given)


def test_mirrors_come_first_and_never_get_the_registrys_password():
    registries = {
        "docker.io": {"mirrors": ["https://one/", "http://two/v2/hub"], "username": "a", "password": "b"},
        "two": {"username": "c", "password": "d"},
    }
    assert [(item.url, item.query, item.login) for item in registry.endpoints("docker.io", registries)] == [
        ("https://one/v2", "?ns=docker.io", None),
        ("http://two/v2/hub", "?ns=docker.io", "Basic Yzpk"),
        ("https://registry-1.docker.io/v2", "", "Basic YTpi"),
    ]


def test_the_default_entry_serves_registries_without_their_own():
    registries = {"_default": {"mirrors": ["https://mirror"]}, "own.example": {}}
    assert [item.url for item in registry.endpoints("other.example", registries)] == [
        "https://mirror/v2",
        "https://other.example/v2",
    ]
    assert len(registry.endpoints("own.example", registries)) == 1
    assert registry.endpoints("other.example", {"_default": {"plain_http": True}})[-1].url == "https://other.example/v2"


IMAGE = manifest.Image("site.example/app:1", "amd64", "images/amd64/aaaa-app_1.tar", 1, "a" * 64, DIGEST)
SOUND = manifest.Manifest(images=[IMAGE], kubeadm=[manifest.ImageList({"kubernetesVersion": "v1.34.3"}, [])])
FAULTS = {
    "a newer format": ({"format": 2, "images": None}, "has format 2, and this release reads up to 1"),
    "another program's file": ({"kind": None}, "is not the manifest of a bundle"),
    "a path outside": ({"images": [vars(IMAGE) | {"path": "images/amd64/../../../x"}]}, "is not a path in a bundle"),
    "a wrong type": ({"images": [vars(IMAGE) | {"size": "1"}]}, "damaged: size is '1'"),
    "a missing key": ({"programs": [vars(IMAGE)]}, "lacks the key 'version'"),
    "no list": ({"programs": 1}, "is damaged"),
}


def test_a_manifest_is_read_back_with_unknown_keys_passed_over():
    document = json.loads(SOUND.text()) | {"later": 1, "images": [vars(IMAGE) | {"later": 1}]}
    assert manifest.parse(json.dumps(document)) == SOUND


@pytest.mark.parametrize(("change", "message"), FAULTS.values(), ids=list(FAULTS))
def test_a_faulty_manifest_is_refused(change, message):
    with pytest.raises(KubeError, match=message):
        manifest.parse(json.dumps(json.loads(SOUND.text()) | change))
