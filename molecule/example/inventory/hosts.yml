---
# The real hosts. The scenario never reads this file.
kube_control_plane:
  hosts:
    cp[1:3].example.org:
kube_workers:
  hosts:
    w[1:9].example.org:
