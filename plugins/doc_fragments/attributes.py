"""Documentation that the modules share."""

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
attributes:
  check_mode:
    description: Can predict its changes without making them.
    support: full
  diff_mode:
    description: Shows what changes, with secrets masked, when run with C(--diff).
    support: full
"""

    READ_ONLY = r"""
options: {}
attributes:
  check_mode:
    description: Can run in check mode. It changes nothing in either mode.
    support: full
  diff_mode:
    description: Shows what changes when run with C(--diff).
    support: N/A
    details: The module changes nothing.
"""

    INTERNAL = r"""
options: {}
notes:
  - This is a step of the collection's roles and playbooks. It and its options are not part of the public interface, and
    may change in any release; use the roles.
"""
