# WORKSPACE=/srv/fairwatch docker compose -f deployment/compose.yaml up -d
services:
  fairwatch:
    build:
      context: ..
      dockerfile: deployment/Dockerfile
    user: "${WORKSPACE_OWNER:-1000:1000}"
    volumes:
      - "${WORKSPACE:?Set WORKSPACE to the absolute path of the workspace}:/workspace"
    environment:
      - FAIRWATCH_MAIL # Passed on from your environment. List your other url_env names too.
    # Prefect's UI listens on loopback only, which a published port cannot reach.
    network_mode: host
    init: true
    restart: unless-stopped
    stop_grace_period: 1m
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
