---
namespace: baremetal
name: kube
version: 0.2.0
readme: README.md
authors:
  - The baremetal.kube maintainers
description: Turn bare-metal Linux hosts into Kubernetes nodes and keep them so.
license:
  - GPL-3.0-or-later
tags:
  - infrastructure
  - kubernetes
  - linux
# Galaxy requires this key. The project has no public repository yet.
repository: https://example.org/baremetal/kube
build_ignore:
  - "*.tar.gz"
  - .*
  - Makefile
  - context
  - extensions/awx/context
  - molecule
  - playbooks/collections
  - pyproject.toml
  - tests
  - uv.lock
