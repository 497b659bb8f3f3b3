#!/usr/bin/python
"""Loads the AWX kit into AWX."""

from __future__ import annotations

DOCUMENTATION = r"""
module: awx_kit
short_description: Load the collection's templates, workflows and schedules into AWX
description:
  - Creates or corrects the objects that C(extensions/awx) defines, for one inventory. It deletes none, and leaves
    the fields that the kit does not name as they are.
notes:
  - This is the one step of C(extensions/awx/load.yml). It is not part of the public interface; use the playbook.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
options:
  host:
    description: AWX's address. By default E(CONTROLLER_HOST).
    type: str
  api_prefix:
    description:
      - The path of the API, before C(v2). By default E(CONTROLLER_OPTIONAL_API_URLPATTERN_PREFIX), if it is set.
      - Automation Platform 2.5 and later have C(/api/controller/).
    type: str
    default: /api/
  token:
    description: An OAuth 2 token with the scope C(write). By default E(CONTROLLER_OAUTH_TOKEN).
    type: str
  username:
    description: A user, in place of the token. By default E(CONTROLLER_USERNAME).
    type: str
  password:
    description: That user's password. By default E(CONTROLLER_PASSWORD).
    type: str
  validate_certs:
    description: Whether to verify AWX's certificate. By default E(CONTROLLER_VERIFY_SSL), if it is set.
    type: bool
    default: true
  ca_path:
    description: A file of CA certificates to verify it with. By default E(CONTROLLER_CA_PATH), else the system's.
    type: path
  organization:
    description: The organization that gets the objects.
    type: str
    default: Default
  inventory:
    description: The cluster's inventory, whose name the objects' names start with. It must be given.
    type: str
  scm_url:
    description: The Git repository of the collection. It must be given.
    type: str
  scm_branch:
    description: Its branch, tag or commit. By default the repository's own.
    type: str
    default: ""
  scm_credential:
    description: The name of the credential for the repository.
    type: str
  image:
    description: The image of the execution environment. It must be given.
    type: str
  image_credential:
    description: The name of the credential for the image's registry.
    type: str
  credentials:
    description: The names of all credentials that each job template has. Unset, they stay as they are.
    type: list
    elements: str
  slices:
    description: The number of slices, by job template.
    type: dict
    default: {}
  backup_path:
    description: The directory, as jobs see it, for the scheduled backups. Without it they are not scheduled.
    type: str
    default: ""
  sync_timeout:
    description: Seconds to wait for the project's sync.
    type: int
    default: 600
  credential_types:
    description: As in C(credential_types.yml).
    type: list
    elements: dict
    required: true
  job_template_defaults:
    description: The fields that all job templates share.
    type: dict
    required: true
  job_templates:
    description: As in C(job_templates.yml).
    type: list
    elements: dict
    required: true
  workflows:
    description: As in C(workflows.yml).
    type: list
    elements: dict
    required: true
  schedules:
    description: As in C(schedules.yml).
    type: list
    elements: dict
    required: true
"""

from ansible.module_utils.basic import AnsibleModule, env_fallback

from ..module_utils.awx.kit import load
from ..module_utils.runner import run_module

ARGUMENT_SPEC = {
    "host": {"type": "str", "fallback": (env_fallback, ["CONTROLLER_HOST"])},
    "api_prefix": {
        "type": "str",
        "default": "/api/",
        "fallback": (env_fallback, ["CONTROLLER_OPTIONAL_API_URLPATTERN_PREFIX"]),
    },
    "token": {"type": "str", "no_log": True, "fallback": (env_fallback, ["CONTROLLER_OAUTH_TOKEN"])},
    "username": {"type": "str", "fallback": (env_fallback, ["CONTROLLER_USERNAME"])},
    "password": {"type": "str", "no_log": True, "fallback": (env_fallback, ["CONTROLLER_PASSWORD"])},
    "validate_certs": {"type": "bool", "default": True, "fallback": (env_fallback, ["CONTROLLER_VERIFY_SSL"])},
    "ca_path": {"type": "path", "fallback": (env_fallback, ["CONTROLLER_CA_PATH"])},
    "organization": {"type": "str", "default": "Default"},
    "inventory": {"type": "str"},
    "scm_url": {"type": "str"},
    "scm_branch": {"type": "str", "default": ""},
    "scm_credential": {"type": "str"},
    "image": {"type": "str"},
    "image_credential": {"type": "str"},
    "credentials": {"type": "list", "elements": "str"},
    "slices": {"type": "dict", "default": {}},
    "backup_path": {"type": "str", "default": ""},
    "sync_timeout": {"type": "int", "default": 600},
    "credential_types": {"type": "list", "elements": "dict", "required": True},
    "job_template_defaults": {"type": "dict", "required": True},
    "job_templates": {"type": "list", "elements": "dict", "required": True},
    "workflows": {"type": "list", "elements": "dict", "required": True},
    "schedules": {"type": "list", "elements": "dict", "required": True},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), load)


if __name__ == "__main__":
    main()
