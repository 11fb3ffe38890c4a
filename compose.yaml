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
    stop_grace_period: 40s
    env_file: .env
    environment:
      STEPSIGN_HOST: 0.0.0.0
      STEPSIGN_PORT: 10002
      STEPSIGN_DB: postgresql://stepsign@database/stepsign
      PGPASSWORD: ${POSTGRES_PASSWORD}
      STEPSIGN_PUBLIC_URL: ${STEPSIGN_PUBLIC_URL:-http://localhost:10002}
      FORWARDED_ALLOW_IPS: &proxy ${NETWORK:-172.29.102}.2
    depends_on:
      database:
        condition: service_healthy

  two: *replica

  proxy:
    image: caddy:2
    restart: unless-stopped
    ports:
      - 127.0.0.1:10002:10002
    networks:
      default:
        ipv4_address: *proxy
    configs:
      - source: caddy
        target: /etc/caddy/Caddyfile
    depends_on: [one, two]

configs:
  caddy:
    content: |
      {
        servers {
          # The host, whose own proxy ends TLS and says who called.
          trusted_proxies static ${NETWORK:-172.29.102}.1/32
          trusted_proxies_strict
        }
      }
      :10002 {
        reverse_proxy one:10002 two:10002 {
          header_up X-Forwarded-For {client_ip}
          lb_try_duration 10s
          health_uri /healthz
          health_interval 2s
        }
      }

networks:
  default:
    ipam:
      config:
        - subnet: ${NETWORK:-172.29.102}.0/24
          gateway: ${NETWORK:-172.29.102}.1
          ip_range: ${NETWORK:-172.29.102}.128/25 # so that nothing takes the proxy's address

volumes:
  database:
