# A hub, and a worker in a container of its own. docs/install.md says how to start them.
services:
  hub:
    build: ..
    # The port is open only to this machine and to the other containers. Anywhere else it needs TLS.
    command: [serve, --listen, "0.0.0.0:7420", --insecure-http, --config, /etc/errandry/errandry.toml]
    ports: ["127.0.0.1:7420:7420"]
    environment:
      ERRANDRY_OPERATOR_TOKEN: ${ERRANDRY_OPERATOR_TOKEN:?set it to 32 or more random characters}
    volumes:
      - data:/data
      - ./errandry.toml:/etc/errandry/errandry.toml:ro
    healthcheck:
      test: [CMD, errandry, status]
      interval: 10s
    init: true
    restart: unless-stopped
    stop_grace_period: 20s

  count:
    build: ..
    profiles: [workers]
    command: [work, count, --, wc, -w]
    environment:
      ERRANDRY_URL: http://hub:7420
      ERRANDRY_TOKEN: ${COUNT_TOKEN:-}
    depends_on:
      hub: {condition: service_healthy}
    init: true
    restart: unless-stopped

volumes:
  data:
