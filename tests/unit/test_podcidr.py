from functools import partial

import pytest
from ansible_collections.baremetal.kube.plugins.module_utils.cni import podcidr
from ansible_collections.baremetal.kube.plugins.module_utils.errors import KubeError
from ansible_collections.baremetal.kube.plugins.module_utils.poller import Deadline
from ansible_collections.baremetal.kube.plugins.module_utils.system.changes import Changes
from ansible_collections.baremetal.kube.plugins.modules.podcidr_wait import ARGUMENT_SPEC

# The option, the environment variable, the file, and the name that results.
NAMES = {
    "the option first": ("a", "b", "NODE_NAME=c", "a"),
    "then the environment, without reading the file": (None, "b", None, "b"),
    "then the file": (None, "", "# x\nA=1\nNODE_NAME='c'\n", "c"),
    "a file from Windows": ("", "", '\ufeffNODE_NAME="c"\r\n', "c"),
    "a comment after the name": (None, "", "NODE_NAME=c # ours\n", "c"),
    "a file for a shell": (None, "", "export NODE_NAME=c\n", "c"),
}

REFUSED = {
    "no file": (None, {}, "env_file: Cannot read .*/node.env"),
    "no key": ("NODE=a\n", {}, "node.env does not set NODE_NAME"),
    "a bad name": ("NODE_NAME=A\n", {}, "NODE_NAME in .*node.env: 'A' is not a node name"),
    "no source": (None, {"env_file": None}, "node_name: It is not given"),
    "all at once": (None, {"timeout": -1, "interval": 0}, "3 problems"),
    "no end": (None, {"timeout": float("nan")}, "timeout: nan"),
}


@pytest.fixture
def wait(tmp_path, monkeypatch):
    monkeypatch.delenv("NODE_NAME", raising=False)

    def wait(file, check_mode=True, **options):
        if file is not None:
            (tmp_path / "node.env").write_text(file, errors="surrogateescape")
        defaults = {name: spec.get("default") for name, spec in ARGUMENT_SPEC.items()}
        paths = {"kubeconfig": str(tmp_path / "none"), "env_file": str(tmp_path / "node.env")}
        return podcidr.wait({**defaults, **paths, **options}, Changes(check_mode))

    return wait


@pytest.mark.parametrize(("option", "variable", "file", "expected"), NAMES.values(), ids=list(NAMES))
def test_source_of_the_name(wait, monkeypatch, option, variable, file, expected):
    monkeypatch.setenv("NODE_NAME", variable)
    assert wait(file, node_name=option)["node_name"] == expected


@pytest.mark.parametrize(("file", "options", "message"), REFUSED.values(), ids=list(REFUSED))
def test_refused(wait, file, options, message):
    with pytest.raises(KubeError, match=message):
        wait(file, **options)


def test_default_is_ninety_pauses_of_two_seconds(wait, monkeypatch):
    pauses = []
    monkeypatch.setattr(podcidr, "Deadline", partial(Deadline, clock=lambda: sum(pauses), sleep=pauses.append))
    with pytest.raises(KubeError, match=r"after 180 s .* Node w1\. Last seen: The kubeconfig .* does not exist"):
        wait(None, check_mode=False, node_name="w1")
    assert pauses == [2] * 90


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ({"podCIDR": "a", "podCIDRs": ["a", "b"]}, ["a", "b"]),
        ({"podCIDR": "a"}, ["a"]),
        ({"podCIDR": ""}, []),
    ],
)
def test_the_list_is_preferred(spec, expected):
    assert podcidr.assigned({"spec": spec}) == expected
