# A Prefect server, a process worker and an S3 store on one machine. See docs/deploy.md.
# Both ports are open to this machine alone.
name: tradewind

x-tradewind: &tradewind
  image: tradewind/cpu:local
  pull_policy: never
  restart: unless-stopped

x-login: &login
  AWS_ENDPOINT_URL: http://store:8333
  AWS_DEFAULT_REGION: us-east-1
  AWS_ACCESS_KEY_ID: tradewind
  AWS_SECRET_ACCESS_KEY: &password ${TRADEWIND_PASSWORD:?Choose one of letters and digits}

services:
  database:
    image: postgres:17.5
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: *password
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=prefect]
      interval: 5s
      start_period: 1m

  server:
    <<: *tradewind
    build: {context: .., dockerfile: containers/Dockerfile, target: cpu, args: [TRADEWIND_COMMIT]}
    pull_policy: build
    command: [prefect, server, start, --host=0.0.0.0]
    environment:
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://prefect:${TRADEWIND_PASSWORD}@database/prefect
      PREFECT_SERVER_API_AUTH_STRING: tradewind:${TRADEWIND_PASSWORD}
      PREFECT_SERVER_ANALYTICS_ENABLED: "false"
      PREFECT_SERVER_UI_API_URL: http://127.0.0.1:4200/api
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /tmp/ui  # the image's own folder is not writable
    ports: ["127.0.0.1:4200:4200"]
    depends_on:
      database: {condition: service_healthy}
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:4200/api/health')"]
      interval: 10s
      start_period: 3m

  store:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command: [server, -s3, -dir=/data, -volume.max=0, -master.volumeSizeLimitMB=1024, -master.telemetry=false]
    environment: *login
    volumes: [store:/data]
    ports: ["127.0.0.1:8333:8333"]

  bucket:
    <<: *tradewind
    restart: on-failure
    command: [python, -c, "import s3fs; s3fs.S3FileSystem().makedirs('tradewind', exist_ok=True)"]
    environment: *login
    depends_on: [store, server]

  worker:
    <<: *tradewind
    command: [prefect, worker, start, --type=process, --pool=tradewind]
    environment:
      <<: *login
      PREFECT_API_URL: http://server:4200/api
      PREFECT_API_AUTH_STRING: tradewind:${TRADEWIND_PASSWORD}
    stop_grace_period: 1m
    depends_on:  # so the worker also stops before the server
      server: {condition: service_healthy}
      bucket: {condition: service_completed_successfully}

volumes:
  database:
  store:
