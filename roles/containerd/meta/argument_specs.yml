---
argument_specs:
  main:
    short_description: Configure and run containerd
    description: >-
      Writes the configuration that this containerd's version takes, restarts it when it does not run on it, and
      checks it through CRI.
    author: The baremetal.kube maintainers
    options:
      kube_containerd_patches:
        description: Merge patches for config.toml, as TOML text or mappings.
        type: raw
      kube_containerd_json_patches:
        description: RFC 6902 operations for config.toml, applied after the merge patches.
        type: raw
      kube_containerd_runtimes:
        description: >-
          Further runtime handlers, as a mapping from name to containerd's runtime table. Each gets a RuntimeClass.
        type: raw
      kube_registries:
        description: >-
          Registries by host, each with C(mirrors), C(ca), C(username), C(password), C(plain_http) and C(skip_verify),
          all optional.
        type: raw
      kube_containerd_root_dir:
        description: >-
          Where containerd keeps images and containers, in place of C(/var/lib/containerd). It cannot change on a live
          node.
        type: raw
