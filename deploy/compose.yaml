# The whole system on one machine:
#
#   echo "NIGHTFOLD_COMMAND_KEY=$(openssl rand -hex 32)" > deploy/.env
#   docker compose -f deploy/compose.yaml up --build --wait
#   docker compose -f deploy/compose.yaml exec service nightfold keys create --rights admin
#
# The API and the console are then at http://127.0.0.1:8420.
name: nightfold

include:
  - servers.yaml

x-nightfold: &nightfold
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  environment:
    NIGHTFOLD_KAFKA_SERVERS: kafka:19092
    NIGHTFOLD_WEAVIATE_URL: http://weaviate:8080
    NIGHTFOLD_COMMAND_KEY: ${NIGHTFOLD_COMMAND_KEY:?put a long random string in deploy/.env}
    # One port for every process, so that they share the health check below.
    NIGHTFOLD_METRICS_PORT: "8420"
  volumes:
    - attachments:/data
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # A worker finishes the batch in hand.
  stop_grace_period: 60s
  depends_on:
    kafka:
      condition: service_healthy
    weaviate:
      condition: service_healthy
  healthcheck:
    test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8420/readyz?exclude=incidents')"]
    interval: 15s
    timeout: 10s
    start_period: 120s
    start_interval: 2s

services:
  service:
    <<: *nightfold
    command: [serve]
    ports:
      - 127.0.0.1:8420:8420

  worker:
    <<: *nightfold
    command: [worker]
    deploy:
      replicas: 2

  consolidator:
    <<: *nightfold
    command: [consolidator]

volumes:
  attachments:
