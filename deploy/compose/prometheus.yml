global:
  scrape_interval: 5s

scrape_configs:
  - job_name: linalgd
    static_configs:
      - targets: ["linalgd:9464"]
