---
awx_kit_schedules:
  - name: nightly audit
    description: Fails on any finding, so that the template's notifications of failure tell of drift.
    job_template: audit
    rrule: "{{ awx_kit_audit_rrule | default('DTSTART:20250101T020000Z RRULE:FREQ=DAILY;INTERVAL=1', true) }}"
    extra_data:
      kube_audit_fail_on_drift: "yes"

  - name: nightly backup
    description: Fetches a backup that a rehearsal has proved, so that one outlasts the control planes' disks.
    job_template: backup
    rrule: "{{ awx_kit_backup_rrule | default('DTSTART:20250101T010000Z RRULE:FREQ=DAILY;INTERVAL=1', true) }}"
    needs_backup_path: true
