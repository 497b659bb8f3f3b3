"""The AWX kit's loader against a stand-in for AWX."""

import json
import os
import sys
from pathlib import Path

import pytest
import yaml
from ansible_collections.baremetal.kube.plugins.module_utils.findings import Findings
from ansible_collections.baremetal.kube.plugins.plugin_utils.settings.read import PARSERS, read
from labkit.paths import CHECKOUT
from labkit.shell import call
from support import loopback, modules, pki, repository
from support.awx_api import EDGES, TOKEN, Awx, default_answer

KIT = CHECKOUT / "extensions/awx"
IMAGE = "registry.example.org/kube-ee:1"


class KitLoader(yaml.SafeLoader):
    pass


KitLoader.add_constructor("!unsafe", KitLoader.construct_scalar)


def definitions():
    """The module's options that load.yml takes from its files."""
    found = {}
    for name in yaml.safe_load((KIT / "load.yml").read_text())[0]["vars_files"]:
        found |= yaml.load((KIT / name).read_text(), KitLoader)
    del found["awx_kit_questions"]
    for schedule in found["awx_kit_schedules"]:
        schedule["rrule"] = "DTSTART;TZID=Europe/Berlin:20250101T030000\nRRULE:FREQ=DAILY;INTERVAL=1\n"
    return {name.removeprefix("awx_kit_"): value for name, value in found.items()}


@pytest.fixture(scope="module")
def scm_url(tmp_path_factory):
    """A repository of the playbooks alone, which is quick to clone."""
    return repository.publish(tmp_path_factory.mktemp("repository"), "playbooks")


@pytest.fixture
def awx(tmp_path):
    return Awx(tmp_path)


@pytest.fixture
def options(awx, scm_url):
    with awx.serving() as env:
        yield {"env": env, "inventory": "lab", "scm_url": scm_url, "image": IMAGE, "diff": True, **definitions()}


def predicted(awx, options):
    """Load in check mode, for real and once more, and return the real run's result."""
    before = list(awx.writes)
    check = modules.succeed("awx_kit", check=True, **options)
    assert awx.writes == before
    real = modules.succeed("awx_kit", **options)
    assert (check["actions"], check.get("diff")) == (real["actions"], real.get("diff"))
    assert len(awx.writes) - len(before) == len(real["actions"])
    assert not modules.succeed("awx_kit", **options)["changed"]
    return real


def steps(awx, name):
    """Each node of a workflow by its name: what it runs, how, and its links."""
    workflow = awx.one("workflow_job_templates", name=name)
    return {
        node["identifier"]: (
            awx.objects.get(node["unified_job_template"], {}).get("playbook"),
            node["job_type"],
            [(edge, child["identifier"]) for edge in EDGES for child in awx.linked(node, edge)],
        )
        for node in awx.all("workflow_job_template_nodes", workflow_job_template=workflow["id"])
    }


def chain(playbook):
    return {
        "plan": (playbook, "check", [("success_nodes", "approval")]),
        "approval": (None, None, [("success_nodes", "apply")]),
        "apply": (playbook, "run", []),
    }


def test_the_playbook_loads_a_template_for_each_playbook_and_shows_no_secret(awx, options):
    given = [f"--extra-vars=awx_kit_{name}={options[name]}" for name in ("inventory", "scm_url", "image")]
    given += ["--extra-vars=awx_kit_credentials=ssh", "--extra-vars=awx_kit_slices=audit=3"]
    given += ["--extra-vars=awx_kit_backup_path=/backups"]
    env = {**os.environ, "ANSIBLE_COLLECTIONS_PATH": str(modules.COLLECTIONS), **options["env"]}
    done = call(Path(sys.executable).with_name("ansible-playbook"), KIT / "load.yml", "-vvv", "--diff", *given, env=env)
    output = done.stdout + done.stderr
    assert "changed=1" in output
    assert TOKEN not in output
    assert "DEPRECATION WARNING" not in output
    assert "duplicate mapping key" not in output

    templates = awx.all("job_templates")
    playbooks = {str(path.relative_to(CHECKOUT)) for path in CHECKOUT.glob("playbooks/*.yml")}
    assert {template["playbook"] for template in templates} == playbooks
    for template in templates:
        assert [each["name"] for each in awx.linked(template, "credentials")] == ["ssh"]
        assert awx.objects[template["execution_environment"]]["image"] == IMAGE
        sliced = (template["job_slice_count"], json.loads(template["extra_vars"]).get("kube_inventory_is_slice"))
        assert sliced == ((3, True) if template["name"] == "lab: audit" else (1, None))
    assert steps(awx, "lab: plan, approve, bootstrap") == chain("playbooks/bootstrap.yml")
    assert steps(awx, "lab: plan, approve, upgrade") == chain("playbooks/upgrade.yml")
    assert steps(awx, "lab: plan, approve, maintain") == chain("playbooks/maintain.yml")
    schedule = awx.one("schedules", unified_job_template=awx.one("job_templates", name="lab: audit")["id"])
    assert schedule["rrule"] == "DTSTART:20250101T020000Z RRULE:FREQ=DAILY;INTERVAL=1"
    schedule = awx.one("schedules", unified_job_template=awx.one("job_templates", name="lab: backup")["id"])
    assert schedule["extra_data"] == {"kube_backup_path": "/backups"}
    token = awx.one("credential_types", name="Kubernetes join token")
    assert token["injectors"]["extra_vars"]["kube_join_token"] == "{{ token }}"


def test_a_load_is_predicted_and_corrects_only_what_the_kit_names(awx, options):
    assert "create project 'lab: baremetal.kube'" in predicted(awx, options | {"credentials": "ssh"})["actions"]

    join = awx.one("job_templates", name="lab: join")
    join.update(forks=50, diff_mode=False, extra_vars="licence: Kq4-private")
    awx.surveys[join["id"]]["spec"].pop()
    awx.one("schedules")["enabled"] = False
    plan, approval, apply = (node["id"] for node in awx.all("workflow_job_template_nodes")[:3])
    awx.links ^= {(plan, "success_nodes", apply), (approval, "success_nodes", apply), (approval, "always_nodes", apply)}
    awx.all("workflow_approval_templates")[0]["timeout"] = 5
    awx.add("credentials", name="new key", credential_type="machine", organization=awx.organization)

    real = predicted(awx, options | {"credentials": "new key", "scm_branch": "main"})
    assert "set diff_mode, extra_vars of job template 'lab: join'" in real["actions"]
    assert "Kq4-private" not in json.dumps(real)
    assert (join["forks"], join["diff_mode"], awx.one("schedules")["enabled"]) == (50, True, False)
    assert len(awx.surveys[join["id"]]["spec"]) == 5
    assert [each["name"] for each in awx.linked(join, "credentials")] == ["new key"]
    assert steps(awx, "lab: plan, approve, bootstrap") == chain("playbooks/bootstrap.yml")
    assert {each["timeout"] for each in awx.all("workflow_approval_templates")} == {86400}
    assert not modules.succeed("awx_kit", **options | {"scm_branch": "main"})["changed"]


def test_a_load_that_is_cut_never_leaves_an_apply_without_its_approval(awx, options):
    options |= {"job_templates": options["job_templates"][:1], "workflows": options["workflows"][:1], "schedules": []}
    awx.writes_allowed = 9
    while (result := modules.run("awx_kit", **options))["failed"]:
        assert "503" in result["msg"]
        assert result["changed"]
        assert not steps(awx, "lab: plan, approve, bootstrap").get("apply", [None])[0]
        awx.writes_allowed += 1
    assert awx.writes_allowed > 15
    assert steps(awx, "lab: plan, approve, bootstrap") == chain("playbooks/bootstrap.yml")


def test_a_failed_sync_is_named_and_tried_again(awx, options, tmp_path):
    later = tmp_path / "later.git"
    options["scm_url"] = later.as_uri()
    assert "The sync of project 'lab: baremetal.kube' ended as 'failed'" in modules.run("awx_kit", **options)["msg"]
    repository.publish(later, "playbooks")
    assert predicted(awx, options)["actions"][0] == "sync project 'lab: baremetal.kube' again"


def test_a_project_that_is_behind_the_kit_is_refused(awx, options):
    modules.succeed("awx_kit", **options | {"job_templates": [], "workflows": [], "schedules": []})
    (awx.clone(awx.one("projects")) / "playbooks/diagnose.yml").unlink()
    awx.writes.clear()
    for check in (True, False):
        assert "without playbooks/diagnose.yml. Sync it" in modules.refuse("awx_kit", check=check, **options)
    assert awx.writes == []


REFUSED = {
    "all that is missing": (
        {"host": "", "token": "", "inventory": None, "scm_url": " ", "image": None},
        ["5 problems", "CONTROLLER_HOST", "CONTROLLER_OAUTH_TOKEN", "awx_kit_inventory", "awx_kit_image"],
    ),
    "a wrong token": ({"token": "not-the-right-one"}, ["401", "Check CONTROLLER_OAUTH_TOKEN"]),
    "a missing CA file": ({"ca_path": "/nowhere/ca.crt"}, ["CONTROLLER_CA_PATH: /nowhere/ca.crt"]),
    "an unknown organization": ({"organization": "Ops"}, ["no organization 'Ops'"]),
    "unknown names": (
        {"inventory": "prod", "credentials": "ssh, vault", "scm_credential": "git"},
        ["3 problems", "no inventory named 'prod'", "no credential named 'vault'", "awx_kit_scm_credential"],
    ),
    "a flow that needs all hosts": (
        {"slices": {"upgrade": 2}},
        ["'upgrade' cannot run", "These can: join, routes, audit"],
    ),
    "a backup into the project": ({"backup_path": "backups"}, ["awx_kit_backup_path: 'backups' is not absolute"]),
    "a URL as the prefix": ({"api_prefix": "https://127.0.0.1/api/"}, ["_PREFIX: Give only the path"]),
    "a credential of another kind": (
        {"scm_credential": "ssh", "image_credential": "ssh"},
        ["no Source Control credential named 'ssh'", "no Container Registry credential named 'ssh'"],
    ),
    "a line of cron": (
        {"schedules": [{"name": "nightly audit", "job_template": "audit", "rrule": "0 2 * * *"}]},
        ["awx_kit_audit_rrule: '0 2 * * *'", "Valid DTSTART required"],
    ),
    "no number of slices": ({"slices": {"audit": "0"}}, ["'0' for audit"]),
    "a login in the URL": ({"scm_url": "https://me:pw@127.0.0.1/kube.git"}, ["Use awx_kit_scm_credential"]),
}


@pytest.mark.parametrize(("changes", "expected"), REFUSED.values(), ids=list(REFUSED))
def test_bad_input_is_refused_before_anything_changes(awx, options, changes, expected):
    message = modules.refuse("awx_kit", **options | changes)
    assert [text for text in expected if text not in message] == [], message
    assert awx.writes == []


def test_no_backup_is_scheduled_without_a_place_for_it(awx, options):
    (warning,) = modules.succeed("awx_kit", **options)["warnings"]
    assert "awx_kit_backup_path is not set" in warning
    assert [schedule["name"] for schedule in awx.all("schedules")] == ["nightly audit"]


def test_an_awx_that_would_not_pass_on_the_plan_is_refused(awx, options):
    awx.settings["ALLOW_JINJA_IN_EXTRA_VARS"] = "never"
    assert "ALLOW_JINJA_IN_EXTRA_VARS is 'never'" in modules.refuse("awx_kit", **options)
    awx.settings = None
    assert modules.succeed("awx_kit", check=True, **options)["changed"]


def test_automation_platform_is_reached_by_its_prefix(awx, options):
    awx.prefix = "/api/controller/"
    assert "set CONTROLLER_OPTIONAL_API_URLPATTERN_PREFIX to /api/controller/" in modules.refuse("awx_kit", **options)
    for prefix in ("/api/controller/", "api/controller "):
        options["env"]["CONTROLLER_OPTIONAL_API_URLPATTERN_PREFIX"] = prefix
        modules.succeed("awx_kit", **options)
    assert steps(awx, "lab: plan, approve, bootstrap") == chain("playbooks/bootstrap.yml")


def test_the_certificate_is_verified(awx, options, tmp_path):
    authority = pki.Authority()
    (tmp_path / "ca.crt").write_text(authority.certificate)
    with awx.serving(authority.issue("awx", hosts=["127.0.0.1"]).server_context(tmp_path)) as env:
        assert "its TLS certificate is not trusted" in modules.refuse("awx_kit", **options | {"env": env})
        for trust in ({"CONTROLLER_CA_PATH": str(tmp_path / "ca.crt")}, {"CONTROLLER_VERIFY_SSL": "false"}):
            assert modules.succeed("awx_kit", check=True, **options | {"env": env | trust})["changed"]


OTHER_SERVERS = {
    "a redirect": (loopback.reply(302, "", "Location: /login"), "It redirects to /login"),
    "a web page": (loopback.reply(200, "<html>"), "gave no JSON"),
    "another API": (loopback.reply(200, "[]"), "is not a list of AWX's"),
}


@pytest.mark.parametrize(("reply", "expected"), OTHER_SERVERS.values(), ids=list(OTHER_SERVERS))
def test_a_server_that_is_not_awx_is_asked_once(options, reply, expected):
    requests = []

    def handle(connection):
        requests.append(loopback.read_head(connection))
        connection.sendall(reply)

    with loopback.serving(handle) as port:
        assert expected in modules.refuse("awx_kit", **options, host=f"http://127.0.0.1:{port}")
    assert len(requests) == 1


def test_the_kit_sets_only_real_variables_and_no_blank_answer_hides_the_inventory():
    kit = definitions()
    questions = [question for template in kit["job_templates"] for question in template["survey"]]
    assert [question["variable"] for question in questions if not question["required"]] == ["kube_user_groups"]
    injected = [name for each in kit["credential_types"] for name in each["injectors"]["extra_vars"]]
    assert {*injected, *(question["variable"] for question in questions)} <= PARSERS.keys()

    defaults = {question["variable"]: default_answer(question) for question in questions if "default" in question}
    defaults |= kit["job_template_defaults"]["extra_vars"]
    findings = Findings()
    assert read(defaults, defaults.get, findings) == read({}, {}.get, findings)
    assert findings.problems + findings.warnings == []
