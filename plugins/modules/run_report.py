"""The documentation of the action of the same name, which runs on the controller."""

DOCUMENTATION = r"""
module: run_report
short_description: Report a run's plan
version_added: 0.1.0
description:
  - Prints one row for each node, and gives the same to a JSON file and to the run's statistics.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes.read_only
  - baremetal.kube.attributes.internal
options:
  stopped:
    description: Whether the run ends here, before its last play.
    type: bool
    default: false
"""
