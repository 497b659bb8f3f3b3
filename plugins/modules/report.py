DOCUMENTATION = r"""
module: report
short_description: "Internal: report on a run or an audit"
version_added: 0.2.0
description:
  - Prints the table, and writes the JSON report.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes.read_only
  - baremetal.kube.attributes.internal
"""
