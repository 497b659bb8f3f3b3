"""However a value reaches ansible-playbook, the collection makes the same of it."""

import json
import pickle
import shlex
from pathlib import Path

import pytest
import yaml
from ansible.parsing.vault import VaultLib, VaultSecret
from ansible_collections.baremetal.kube.plugins.plugin_utils.settings.variables import Settings
from support import nodes
from support.modules import playbook
from support.samples import SPELLINGS, VALUES, meaning

ROOT = Path(__file__).resolve().parents[2]
VARIABLES = nodes.prefixed(VALUES)
ROLE_OPTIONS = {
    name: {key: item for key, item in option.items() if key != "description"}
    for path in ROOT.glob("roles/*/meta/argument_specs.yml")
    for entry in yaml.safe_load(path.read_text())["argument_specs"].values()
    for name, option in entry.get("options", {}).items()
}
VAULT = VaultLib([("default", VaultSecret(b"open"))])


class Vaulted(str):
    pass


class Unsafe(str):
    """AWX marks every answer so."""


class Dumper(yaml.SafeDumper):
    pass


Dumper.add_representer(Vaulted, lambda dumper, text: dumper.represent_scalar("!vault", VAULT.encrypt(text).decode()))
Dumper.add_representer(Unsafe, lambda dumper, text: dumper.represent_scalar("!unsafe", str(text), '"'))


def spelled(spelling, kind=str):
    found = {name: kind(SPELLINGS[spelling](value)) for name, value in VARIABLES.items()}
    # The spaces around a passphrase are a part of it.
    return found | {"kube_backup_passphrase": kind(found["kube_backup_passphrase"].strip(" "))}


def vaulted_inside(value, ending):
    if isinstance(value, dict):
        return {key: vaulted_inside(item, ending) for key, item in value.items()}
    if isinstance(value, list):
        return [vaulted_inside(item, ending) for item in value]
    return Vaulted(f"{value}{ending}")


def one_line(text):
    return text.replace("\n", "\\n")


def resolve(directory, hosts=None, ini="", arguments=()):
    """Return each host's settings and findings, once the roles' argument specs have let its variables through."""
    (directory / "action_plugins").symlink_to(ROOT / "tests/support/action_plugins")
    (directory / "password").write_text("open")
    (directory / "hosts.yml").write_text(yaml.dump({"all": {"hosts": hosts or {"other": {}}}}, Dumper=Dumper))
    (directory / "hosts.ini").write_text(ini)
    (found := directory / "found").mkdir()
    tasks = [
        {"validate_argument_spec": {"argument_spec": ROLE_OPTIONS}},
        {"store_settings": {"directory": str(found)}},
    ]
    playbook(directory, tasks, "-i", "hosts.yml", "-i", "hosts.ini", "--vault-password-file", "password", *arguments)
    return {path.name: pickle.loads(path.read_bytes()) for path in found.iterdir()}


def assert_as_typed(settings, findings):
    assert findings.problems + findings.warnings == []
    assert meaning(settings) == meaning(nodes.settings(**VALUES))


def test_every_variable_has_a_sample_that_is_not_its_default():
    given, default = meaning(nodes.settings(**VALUES)), meaning(Settings())
    assert given.pop("problems") == []
    assert [name for name in given if given[name] == default[name]] == [], "Add it to support/samples.py."


def test_the_roles_leave_every_value_to_the_settings():
    # Ansible's other types refuse an empty answer, null, or a vaulted value, and their errors quote secrets.
    assert [name for name, option in ROLE_OPTIONS.items() if option["type"] != "raw" or "choices" in option] == []


DOCUMENTS = ("patches", "authentication", "values")
INVENTORY_HOSTS = {
    "typed": VARIABLES,
    "templated": {
        **{name: f"{{{{ my_{name} }}}}" for name in VARIABLES},
        **{f"my_kube_{k}": VALUES[k] for k in VALUES},
    },
    "vaulted": spelled("lines", Vaulted),
    # `echo value | ansible-vault encrypt_string` keeps the line break. In a document it is the user's text.
    "vaulted_inside": {
        name: vaulted_inside(v, "" if name.endswith(DOCUMENTS) else "\n") for name, v in VARIABLES.items()
    },
    **{spelling: spelled(spelling) for spelling in SPELLINGS},
}
ANY_TEXT = ("kube_node_provider_id", "kube_backup_passphrase", "kube_restore_host", "kube_cilium_chart")
ANY_TEXT += ("kube_user_name", "kube_user_until")
INI_GROUPS = {"ini_commas": spelled("commas"), "ini_spaces": spelled("spaces"), "ini_python": spelled("python")}
INI_GROUPS["ini_comments"] = {
    name: f"{text}  # why" if " " not in text and name not in ANY_TEXT else text
    for name, text in spelled("commas").items()
}
UNSET = {"null": None, "empty": "", "blank": " \r\n", "empty_quotes": '""', "omitted": "{{ omit }}"}
AMBIGUOUS = {
    "float": ("kube_version=1.30", "kube_version: 1.3 is a number, and YAML drops digits"),
    "two_parts": ("kube_version=v1.30", "Give all three parts"),
    "python_none": ("kube_proxy_mode=None", "INI reads None as null"),
    "cut_at_a_space": ("kube_node_labels=a=b, c=d", "kube_node_labels ends in a comma"),
    "comment_or_path": ("kube_report_path='/a/b # why'", "read as part of the value"),
    "spaces_for_commas": ("kube_host_packages='jq git'", "Put commas or line breaks between entries"),
}


@pytest.fixture(scope="module")
def inventory(tmp_path_factory):
    hosts = {**INVENTORY_HOSTS, **{name: dict.fromkeys(VARIABLES, value) for name, value in UNSET.items()}}
    words = (f"{name}={shlex.quote(one_line(text))}" for name, text in spelled("commas").items())
    lines = [" ".join(["ini_host_line", *words]), *(f"{name} {line}" for name, (line, _) in AMBIGUOUS.items())]
    for host, variables in INI_GROUPS.items():
        lines += [f"[of_{host}]", host, f"[of_{host}:vars]"]
        lines += [f"{name} = {one_line(text)}" for name, text in variables.items()]
    return resolve(tmp_path_factory.mktemp("inventory"), hosts, "\r\n".join(lines))


@pytest.mark.parametrize("host", [*INVENTORY_HOSTS, *INI_GROUPS, "ini_host_line"])
def test_an_inventory(inventory, host):
    assert_as_typed(*inventory[host])


@pytest.mark.parametrize("host", UNSET)
def test_no_value_means_the_default(inventory, host):
    settings, findings = inventory[host]
    assert (settings, findings.problems) == (Settings(), [])


@pytest.mark.parametrize("host", AMBIGUOUS)
def test_what_is_ambiguous_is_named(inventory, host):
    (message,) = inventory[host][1].problems + inventory[host][1].warnings
    assert AMBIGUOUS[host][1] in message


def test_key_value_arguments(tmp_path):
    texts = {name: json.dumps(text) if " " in text else text for name, text in spelled("commas").items()}
    arguments = [word for name, text in texts.items() for word in ("-e", f"{name}={text}")]
    settings, findings = resolve(tmp_path, arguments=[*arguments, "-e", "mine=a, b"])["localhost"]
    assert "belong to no variable" in findings.warnings.pop()
    assert_as_typed(settings, findings)


def test_survey_answers(tmp_path):
    (tmp_path / "extravars").write_text(yaml.dump(spelled("windows", Unsafe), Dumper=Dumper))
    assert_as_typed(*resolve(tmp_path, arguments=["-e", "@extravars"])["localhost"])


def test_public_modules(tmp_path):
    envfile = {"path": "env", "resolv_conf": "omit", "labels": "rack: 7\r\ntier: '1.30'", "register_with_taints": ""}
    conflist = {"path": "10-a.conflist", "pod_cidrs": '["10.1.0.0/24", "fd00::/64"]', "mtu": " 1450\n", "ip_masq": ""}
    tasks = [
        {
            "baremetal.kube.kubelet_envfile": envfile,
            "async": 60,
            "poll": 1,
            "vars": {"ansible_async_dir": str(tmp_path)},
        },
        {"baremetal.kube.cni_conflist": conflist},
        {
            "baremetal.kube.kubelet_envfile": {**envfile, "extra_args": "kube-reserved=cpu=1,memory=1Gi"},
            "register": "result",
            "failed_when": "'extra_args: It is not clear' not in result.msg",
        },
    ]
    playbook(tmp_path, tasks)
    assert (tmp_path / "env").read_text() == 'KUBELET_EXTRA_ARGS="--node-labels=rack=7,tier=1.30"\n'
    bridge = json.loads((tmp_path / "10-a.conflist").read_text())["plugins"][0]
    assert (bridge["mtu"], len(bridge["ipam"]["ranges"])) == (1450, 2)
