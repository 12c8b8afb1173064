# Kafka and Weaviate, one node each, for Nightfold processes on this machine:
#
#   docker compose -f deploy/servers.yaml up --wait
#   export NIGHTFOLD_KAFKA_SERVERS=127.0.0.1:9092 NIGHTFOLD_WEAVIATE_URL=http://127.0.0.1:8080
#
# Neither asks for a password, so their ports are published on loopback only.
name: nightfold

services:
  kafka:
    image: apache/kafka:4.3.2
    restart: unless-stopped
    ports:
      - 127.0.0.1:9092:9092
    environment:
      CLUSTER_ID: bmlnaHRmb2xkLWxvY2FsLg
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_LISTENERS: HOST://:9092,INTERNAL://:19092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INTERNAL://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # A topic made by a stray producer would keep that producer's timestamps, and Nightfold would refuse it.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "127.0.0.1:9092", --list]
      interval: 60s
      timeout: 30s
      start_period: 120s
      start_interval: 3s

  weaviate:
    image: cr.weaviate.io/semitechnologies/weaviate:1.39.0
    restart: unless-stopped
    ports:
      - 127.0.0.1:8080:8080
      - 127.0.0.1:50051:50051
    environment:
      DISABLE_TELEMETRY: "true"
      GO_PROFILING_DISABLE: "true"
      API_BASED_MODULES_DISABLED: "true"
      DEFAULT_VECTORIZER_MODULE: none
      AUTOSCHEMA_ENABLED: "false"
      AUTHENTICATION_ANONYMOUS_ACCESS_ENABLED: "true"
      PERSISTENCE_DATA_PATH: /var/lib/weaviate
      LOG_LEVEL: warning
      # The node must know itself again in a new container, which has another name and address.
      CLUSTER_HOSTNAME: node1
      CLUSTER_BIND_ADDR: 127.0.0.1
      CLUSTER_ADVERTISE_ADDR: 127.0.0.1
    volumes:
      - weaviate:/var/lib/weaviate
    ulimits:
      # Each active user holds open files.
      nofile: 65536
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/v1/.well-known/ready"]
      interval: 15s
      start_period: 120s
      start_interval: 2s

volumes:
  kafka:
  weaviate:
