# Two replicas on one PostgreSQL, behind one address. See docs/guides/operator/deploying.md.
services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: stepsign
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Put POSTGRES_PASSWORD=... in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=stepsign]
      interval: 2s
      retries: 30

  one: &replica
    build: .
    restart: unless-stopped
    stop_grace_period: 30s
    environment:
      STEPSIGN_DB: postgresql://stepsign@database/stepsign
      PGPASSWORD: ${POSTGRES_PASSWORD}
      STEPSIGN_PUBLIC_URL: ${STEPSIGN_PUBLIC_URL:-http://localhost:10002}
      # Only the proxy can reach a replica.
      FORWARDED_ALLOW_IPS: "*"
    depends_on:
      database:
        condition: service_healthy

  two: *replica

  proxy:
    image: caddy:2
    restart: unless-stopped
    ports:
      - 127.0.0.1:10002:10002
    configs:
      - source: caddy
        target: /etc/caddy/Caddyfile
    depends_on: [one, two]

configs:
  caddy:
    content: |
      :10002 {
        reverse_proxy one:10002 two:10002 {
          lb_try_duration 10s
          health_uri /healthz
          health_interval 2s
        }
      }

volumes:
  database:
