"""Launches what the loader has put into the stand-in for AWX, with ansible-runner and in the way that AWX does.

Each job has a new directory, which is also its home, and is removed afterwards. There is no container.
"""

import json
import os
import shlex
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import yaml
from jinja2.sandbox import ImmutableSandboxedEnvironment
from labkit.paths import CHECKOUT
from labkit.shell import call
from support import modules
from support.awx_api import default_answer

_BIN = Path(sys.executable).parent


def load_kit(awx, scm_url, **more):
    given = {"inventory": "lab", "scm_url": scm_url, "image": "registry.example.org/kube-ee:1", **more}
    variables = json.dumps({f"awx_kit_{name}": value for name, value in given.items()})
    with awx.serving() as server:
        env = {**os.environ, "ANSIBLE_COLLECTIONS_PATH": str(modules.COLLECTIONS), **server}
        call(_BIN / "ansible-playbook", CHECKOUT / "extensions/awx/load.yml", "-e", variables, env=env)


@dataclass
class Job:
    succeeded: bool
    output: str
    events: list

    @property
    def _totals(self):
        return next(event["event_data"] for event in self.events if event["event"] == "playbook_on_stats")

    @property
    def changed(self):
        return set(self._totals["changed"])

    @property
    def artifacts(self):
        return self._totals["artifact_data"]


class _UnsafeDumper(yaml.SafeDumper):
    """AWX marks all text in extra variables so, the keys too."""


_UnsafeDumper.add_representer(str, lambda dumper, text: dumper.represent_scalar("!unsafe", text))


def extra_variables(template, variables):
    """A job's file of them. AWX lets Ansible evaluate only those that are as the job template has them."""
    own = json.loads(template["extra_vars"])
    return "".join(
        yaml.dump({name: value}, Dumper=yaml.SafeDumper if (name, value) in own.items() else _UnsafeDumper)
        for name, value in (own | variables | {"awx_job_id": 1}).items()
    )


class Launcher:
    def __init__(self, awx, inventory):
        """`inventory` returns what `ansible-inventory --list` prints."""
        self.awx, self._inventory = awx, inventory
        self._project = awx.clone(awx.one("projects"))

    def credential(self, type_name, **inputs):
        credential_type = self.awx.one("credential_types", name=type_name)
        assert inputs.keys() == set(credential_type["inputs"]["required"])
        return self.awx.add("credentials", name=type_name, credential_type=credential_type["id"], inputs=inputs)

    def launch(self, name, credentials=(), limit=None, succeeds=True, **answers):
        template = self.awx.one("job_templates", name=name)
        assert template["ask_credential_on_launch"] or not credentials
        return self._run(template, self._form(template, answers), None, credentials, limit, succeeds)

    def schedule(self, name, succeeds=True):
        schedule = self.awx.one("schedules", name=name)
        return self._run(self.awx.objects[schedule["unified_job_template"]], schedule["extra_data"], succeeds=succeeds)

    def workflow(self, name, limit=None, applies=True, **answers):
        """Yield each job in turn, and None for an approval. Later jobs get the earlier ones' artifacts."""
        workflow = self.awx.one("workflow_job_templates", name=name)
        variables, jobs = json.loads(workflow["extra_vars"]) | self._form(workflow, answers), []
        nodes = self.awx.all("workflow_job_template_nodes", workflow_job_template=workflow["id"])
        children = [child for node in nodes for child in self.awx.linked(node, "success_nodes")]
        turn = [node for node in nodes if node not in children]
        while turn:
            (node,) = turn
            template, job = self.awx.objects[node["unified_job_template"]], None
            if template["type"] == "job_templates":
                artifacts = {key: value for earlier in jobs for key, value in earlier.artifacts.items()}
                succeeds = applies or node["job_type"] == "check"
                job = self._run(template, artifacts | variables, node["job_type"], limit=limit, succeeds=succeeds)
                jobs.append(job)
            yield job
            turn = self.awx.linked(node, "success_nodes")

    def _form(self, template, answers):
        questions = self.awx.surveys[template["id"]]["spec"]
        filled = {each["variable"]: default_answer(each) for each in questions if "default" in each} | answers
        self.awx.check_answers(template, filled)
        return filled

    def _run(self, template, variables, job_type=None, credentials=(), limit=None, succeeds=True):
        assert template["ask_limit_on_launch"] or not limit
        with tempfile.TemporaryDirectory() as name:
            private = Path(name)
            shutil.copytree(self._project, private / "project", symlinks=True, ignore=shutil.ignore_patterns(".git"))
            _write(private / "inventory/hosts", f"#!/bin/sh\ncat <<'END'\n{self._inventory()}\nEND\n", 0o700)
            _write(private / "env/extravars", extra_variables(template, variables))

            arguments = ["-u", "root", *(["--limit", limit] if limit else [])]
            if (job_type or template["job_type"]) == "check":
                arguments.append("--check")
            if template["diff_mode"]:
                arguments.append("--diff")
            for credential in credentials:
                arguments += ["-e", f"@{self._inject(credential, private / 'env')}"]
            _write(private / "env/cmdline", shlex.join(arguments))

            env = {**os.environ, "HOME": name, "ANSIBLE_COLLECTIONS_PATH": str(private / "requirements_collections")}
            env |= {"AWX_PRIVATE_DATA_DIR": name, "PATH": f"{_BIN}:{env['PATH']}"}
            for unknown_to_awx in ("ANSIBLE_INVENTORY", "ANSIBLE_PIPELINING", "KUBECONFIG"):
                env.pop(unknown_to_awx, None)
            done = call("ansible-runner", "run", private, "--playbook", template["playbook"], env=env, check=False)
            events = [json.loads(path.read_text()) for path in private.glob("artifacts/*/job_events/*.json")]
        job = Job(done.returncode == 0, done.stdout + done.stderr, events)
        assert job.succeeded == succeeds, job.output[-5000:]
        assert "DEPRECATION WARNING" not in job.output
        assert "Did you mean" not in job.output
        return job

    def _inject(self, credential, directory):
        """Write the credential's files, and return the file of its extra variables."""
        injectors = self.awx.objects[credential["credential_type"]]["injectors"]
        tower = SimpleNamespace(filename=SimpleNamespace())

        def render(text):
            return ImmutableSandboxedEnvironment().from_string(text).render(tower=tower, **credential["inputs"])

        for key, text in injectors.get("file", {}).items():
            path = _write(directory / f"{credential['id']}-{key}", render(text))
            if key == "template":
                tower.filename = path
            else:
                setattr(tower.filename, key.removeprefix("template."), path)
        variables = {name: render(text) for name, text in injectors["extra_vars"].items()}
        return _write(directory / str(credential["id"]), yaml.dump(variables, Dumper=_UnsafeDumper))


def _write(path, text, mode=0o600):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    path.chmod(mode)
    return str(path)
