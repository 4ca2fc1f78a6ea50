# The daemon, Prometheus and Grafana, published on this machine's loopback only:
#   export LINALGD_TOKEN=$(openssl rand -hex 32)
#   docker compose -f deploy/compose/compose.yaml up --build
name: linalgd

services:
  linalgd:
    image: linalgd
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
      target: cpu
    environment:
      LINALGD_TOKEN_FILE: /run/tokens
      LINALGD_METRICS_LISTEN: 0.0.0.0:9464
    configs:
      - source: tokens
        target: /run/tokens
    ports: ["127.0.0.1:50051:50051"]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    stop_grace_period: 35s # Longer than --drain.

  prometheus:
    image: ${PROMETHEUS_IMAGE:-prom/prometheus:v3.5.0}
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]
    restart: unless-stopped

  grafana:
    image: ${GRAFANA_IMAGE:-grafana/grafana:12.1.0}
    environment:
      # Anyone who reaches it may look, and there is no administrator whose password could be guessed.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/linalgd.json
    volumes:
      - ./grafana-datasource.yml:/etc/grafana/provisioning/datasources/prometheus.yml:ro
      - ./grafana-dashboards.yml:/etc/grafana/provisioning/dashboards/linalgd.yml:ro
      - ../grafana:/etc/grafana/dashboards:ro
    ports: ["127.0.0.1:3000:3000"]
    depends_on: [prometheus]
    restart: unless-stopped

configs:
  tokens:
    content: |
      compose:${LINALGD_TOKEN:?set it to a secret, such as the output of openssl rand -hex 32}

volumes:
  prometheus:
