"""Loads the kit of extensions/awx into AWX, for one inventory."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..system.changes import Changes
from . import project, site, workflow
from .client import Client
from .objects import Object, Objects


def load(options: dict[str, Any], changes: Changes) -> None:
    changes.secrets += [secret.strip() for secret in (options["token"], options["password"]) if secret]
    site.check_input(options)
    client = Client(options)
    _Loader(Objects(client, changes), site.find(client, options), options).load()


class _Loader:
    def __init__(self, objects: Objects, found: site.Site, options: Mapping[str, Any]) -> None:
        self._objects = objects
        self._site = found
        self._options = options

    def load(self) -> None:
        for definition in self._options["credential_types"]:
            key = {"name": definition["name"], "kind": definition["kind"]}
            self._objects.ensure("credential_types", f"credential type {key['name']!r}", key, definition)

        shared = {
            "inventory": self._site.inventory.id,
            "execution_environment": self._environment().id,
            "project": self._project().id,
        }
        templates = {each["name"]: self._job_template(each, shared) for each in self._options["job_templates"]}
        surveys = {each["name"]: each["survey"] for each in self._options["job_templates"]}
        for definition in self._options["workflows"]:
            self._workflow(definition, templates[definition["job_template"]], surveys[definition["job_template"]])
        for definition in self._options["schedules"]:
            self._schedule(definition, templates[definition["job_template"]])

    def _key(self, name: str) -> dict[str, Any]:
        return {"name": f"{self._site.inventory.fields['name']}: {name}", "organization": self._site.organization}

    def _ensure(self, kind: str, noun: str, name: str, fields: Mapping[str, Any]) -> Object:
        key = self._key(name)
        return self._objects.ensure(kind, f"{noun} {key['name']!r}", key, fields)

    def _environment(self) -> Object:
        fields = {"image": self._options["image"].strip(), **_credential(self._site.image_credential)}
        return self._ensure("execution_environments", "execution environment", "baremetal.kube", fields)

    def _project(self) -> Object:
        fields = {
            "scm_type": "git",
            "scm_url": self._options["scm_url"].strip(),
            "scm_branch": self._options["scm_branch"].strip(),
            # A plan and the run that it was approved for must have the same code.
            "scm_update_on_launch": False,
            **_credential(self._site.scm_credential),
        }
        playbooks = [each["playbook"] for each in self._options["job_templates"]]
        key, timeout = self._key("baremetal.kube"), self._options["sync_timeout"]
        return project.converge(self._objects, key, fields, playbooks, timeout)

    def _job_template(self, definition: Mapping[str, Any], shared: Mapping[str, Any]) -> Object:
        fields = {**self._options["job_template_defaults"], **definition, **shared, "survey_enabled": True}
        name, questions = fields.pop("name"), fields.pop("survey")
        fields.pop("can_slice", None)
        fields["job_slice_count"] = self._site.slices.get(name, 1)
        variables = fields["extra_vars"] = dict(fields.get("extra_vars", {}))
        if fields["job_slice_count"] > 1:
            # AWX itself does not tell a job that it is a slice.
            variables["kube_inventory_is_slice"] = True
        if any(each["job_template"] == name for each in self._options["workflows"]):
            variables.update(workflow.TEMPLATE_VARIABLES)
        template = self._ensure("job_templates", "job template", name, fields)
        self._objects.survey(template, questions)
        if self._site.credentials is not None:
            self._replace_credentials(template, self._site.credentials)
        return template

    def _replace_credentials(self, template: Object, wanted: list[Object]) -> None:
        """The others go first, as AWX allows one credential of a type."""
        others = [
            Object("credentials", f"credential {present['name']!r}", present)
            for present in self._objects.linked(template, "credentials")
            if present["id"] not in [each.id for each in wanted]
        ]
        self._objects.unlink(template, "credentials", others)
        self._objects.link(template, "credentials", wanted)

    def _workflow(self, definition: Mapping[str, Any], template: Object, questions: list[Any]) -> None:
        fields = {
            "description": definition["description"],
            "survey_enabled": True,
            "ask_limit_on_launch": True,
            "extra_vars": workflow.WORKFLOW_VARIABLES,
        }
        made = self._ensure("workflow_job_templates", "workflow", definition["name"], fields)
        self._objects.survey(made, questions)
        workflow.converge_nodes(self._objects, made, template, definition["approval_timeout"])

    def _schedule(self, definition: Mapping[str, Any], template: Object) -> None:
        key = {"name": definition["name"], "unified_job_template": template.id}
        fields = {name: value for name, value in definition.items() if name != "job_template"}
        # AWX stores a rule of several lines as one.
        fields["rrule"] = " ".join(fields["rrule"].split())
        if fields.pop("needs_backup_path", False):
            if not (path := self._options["backup_path"].strip()):
                self._objects.changes.warn(f"awx_kit_backup_path is not set, so {key['name']!r} was not loaded.")
                return
            fields["extra_data"] = {"kube_backup_path": path}
        self._objects.ensure("schedules", f"schedule {key['name']!r} of {template.label}", key, fields)


def _credential(given: Object | None) -> dict[str, Any]:
    return {"credential": given.id} if given else {}
