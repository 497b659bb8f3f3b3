"""The test lab: Debian hosts in namespaces, on a network with no way out. See docs/lab.md."""
