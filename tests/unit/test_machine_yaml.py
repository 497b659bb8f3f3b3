import contextlib

import pytest
import yaml
from ansible_collections.baremetal.kube.plugins.module_utils.clients import machine_yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from support.generated import seeded

KUBELET_CONF = """\
apiVersion: v1
clusters:
- cluster:
    certificate-authority-data: LS0t+/Q==
    server: https://[2001:db8::11]:6443
  name: kubernetes
contexts:
- context:
    cluster: kubernetes
    user: system:node:w1
  name: system:node:w1@kubernetes
current-context: system:node:w1@kubernetes
kind: Config
preferences: {}
users:
- name: system:node:w1
  user:
    client-certificate: /var/lib/kubelet/pki/kubelet-client-current.pem
"""
_WORDS = st.sampled_from(["a", "b", "a:b", "a:", "/x", "No", "null", "1", "{}", "[a]", "a[", "a #b", "'a'", "*a", "é"])
_LINES = st.builds(
    "{}{}{}:{}".format,
    st.sampled_from(["", "", " ", "  ", "  ", "    "]),
    st.sampled_from(["", "", "- "]),
    st.sampled_from("ab") | _WORDS,
    st.just("") | st.just(" a") | _WORDS.map(" {}".format),
)


def test_it_reads_what_kubeadm_writes():
    assert machine_yaml.load(KUBELET_CONF) == yaml.safe_load(KUBELET_CONF)


@pytest.mark.parametrize("text", ["", "a: true", "a: 'b'", "a: b # c", "a:\n  - b: c", "a: b\r\n", "a: b\n  c: d"])
def test_it_leaves_any_other_form_to_a_full_parser(text):
    with pytest.raises(machine_yaml.OtherForm):
        machine_yaml.load(text)


@settings(seeded, max_examples=500)
@given(st.lists(_LINES, max_size=5).map("\n".join))
def test_whatever_it_reads_is_what_pyyaml_reads(text):
    with contextlib.suppress(machine_yaml.OtherForm):
        assert machine_yaml.load(text) == yaml.safe_load(text)
