---
# AWX installs these when it syncs a project. This one is the project itself, for the playbooks to find it by name.
collections:
  - source: .
    type: dir
