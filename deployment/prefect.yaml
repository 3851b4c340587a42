# Three monitors on a Prefect work pool. docs/operations.md has the commands.
# Every worker needs fairwatch installed, the workspaces under the same path, and the variables
# that hold secrets. Never put a secret in this file: Prefect stores it in clear.
name: fairwatch

pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "{{ $FAIRWATCH_WORKSPACES }}"

definitions:
  nightly: &nightly
    entrypoint: fairwatch.flows.definitions.nightly
    # Keep this equal to schedule and timezone in fairwatch.toml, which `status` judges by.
    schedules:
      - cron: "0 4 * * *"
        timezone: Europe/Vienna
    # One run finds all pending work, so runs that piled up during downtime are dropped.
    concurrency_limit:
      limit: 1
      collision_strategy: CANCEL_NEW
    work_pool:
      name: fairwatch
      job_variables:
        env:
          DO_NOT_TRACK: "1"
          PREFECT_SERVER_ANALYTICS_ENABLED: "false"
          PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"
          PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS: "false"

deployments:
  - <<: *nightly
    name: vienna
    parameters:
      workspace: "{{ $FAIRWATCH_WORKSPACES }}/vienna"
  - <<: *nightly
    name: graz
    parameters:
      workspace: "{{ $FAIRWATCH_WORKSPACES }}/graz"
  - <<: *nightly
    name: linz
    parameters:
      workspace: "{{ $FAIRWATCH_WORKSPACES }}/linz"
