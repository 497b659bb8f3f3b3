---
scenario_control_planes: 1
scenario_workers: 1
kube_bundle_path: "{{ lab_state_dir }}/bundle.tar"
kube_bundle_extra_images: [registry.k8s.io/lab/busybox:1]
