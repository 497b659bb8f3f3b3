---
# AWX's address and your token come from CONTROLLER_HOST and CONTROLLER_OAUTH_TOKEN. See docs/awx.md.
- name: Load the kit into AWX
  hosts: localhost
  connection: local
  gather_facts: false
  vars_files:
    - credential_types.yml
    - job_templates.yml
    - workflows.yml
    - schedules.yml
  tasks:
    - name: Converge the project, the templates and what belongs to them
      baremetal.kube.awx_kit:
        organization: "{{ awx_kit_organization | default(omit) }}"
        inventory: "{{ awx_kit_inventory | default(omit) }}"
        scm_url: "{{ awx_kit_scm_url | default(omit) }}"
        scm_branch: "{{ awx_kit_scm_branch | default(omit) }}"
        scm_credential: "{{ awx_kit_scm_credential | default(omit) }}"
        image: "{{ awx_kit_image | default(omit) }}"
        image_credential: "{{ awx_kit_image_credential | default(omit) }}"
        credentials: "{{ awx_kit_credentials | default(omit) }}"
        slices: "{{ awx_kit_slices | default(omit) }}"
        backup_path: "{{ awx_kit_backup_path | default(omit, true) }}"
        credential_types: "{{ awx_kit_credential_types }}"
        job_template_defaults: "{{ awx_kit_job_template_defaults }}"
        job_templates: "{{ awx_kit_job_templates }}"
        workflows: "{{ awx_kit_workflows }}"
        schedules: "{{ awx_kit_schedules }}"
