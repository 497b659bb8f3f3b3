"""The documentation of the action of the same name, which runs on the controller."""

DOCUMENTATION = r"""
module: audit_report
short_description: Report an audit's findings
version_added: 0.1.0
description:
  - Prints them for each node, and gives the same to a JSON file and to the run's statistics.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes.read_only
  - baremetal.kube.attributes.internal
"""
