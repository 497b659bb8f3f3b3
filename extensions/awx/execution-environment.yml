---
# The image holds the libraries. The collection comes with the project, so it is always of the playbooks' revision.
version: 3

images:
  base_image:
    name: quay.io/centos/centos:stream9

dependencies:
  python_interpreter:
    package_system: python3.12
    python_path: /usr/bin/python3.12
  ansible_core:
    package_pip: ansible-core~=2.19.0
  ansible_runner:
    package_pip: ansible-runner~=2.4
  python: ../../requirements.txt
  system:
    - openssh-clients [platform:rpm]
    - sshpass [platform:rpm]
