"""The documentation of the action of the same name, which runs on the controller."""

DOCUMENTATION = r"""
module: join_secrets
short_description: Draw the secrets of a run's joins
version_added: 0.1.0
description:
  - Returns a random token and certificate key, and the turns in which the hosts join. The task needs C(no_log).
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes.read_only
  - baremetal.kube.attributes.internal
"""
