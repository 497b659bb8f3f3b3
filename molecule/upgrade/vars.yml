---
scenario_control_planes: 1
scenario_workers: 0
