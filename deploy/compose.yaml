# The bundled hours of harbour traffic through Kafka and Flink, on a live map:
#   docker compose -f deploy/compose.yaml up --build
# Map: http://127.0.0.1:8080  Flink: http://127.0.0.1:8081  Kafka: 127.0.0.1:9092
# `down --volumes` clears the topics and the state, for the next replay.
name: comove

x-comove: &comove
  image: comove:0.2.0
  pull_policy: never

x-flink: &flink
  <<: *comove
  environment:
    FLINK_PROPERTIES: |
      jobmanager.rpc.address: jobmanager
      taskmanager.numberOfTaskSlots: 2
      taskmanager.memory.managed.size: 128m
      taskmanager.network.memory.buffer-debloat.enabled: true
      execution.checkpointing.dir: file:///state/checkpoints
      execution.checkpointing.savepoint-dir: file:///state/savepoints
  volumes:
    - state:/state

services:
  kafka:
    image: apache/kafka:4.4.0
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:9092,CONTROLLER://localhost:9093,HOST://:9094
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:9092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT,HOST:PLAINTEXT
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes:
      - topics:/var/lib/kafka/data
    ports:
      - 127.0.0.1:9092:9094
    healthcheck:
      test: /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:9092 --create --if-not-exists
        --topic reports --partitions 4
      interval: 10s
      retries: 30

  jobmanager:
    <<: *flink
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: jobmanager
    ports:
      - 127.0.0.1:8081:8081
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://jobmanager:8081/overview')"]
      interval: 5s
      retries: 60

  taskmanager:
    <<: *flink
    command: taskmanager
    restart: unless-stopped
    depends_on:
      - jobmanager

  submit:
    <<: *flink
    entrypoint: [comove]
    command: run kafka://kafka:9092/reports --out kafka://kafka:9092/comove
      --cluster jobmanager:8081 --state /state --model harbour --parallelism 2
    depends_on:
      kafka: {condition: service_healthy}
      jobmanager: {condition: service_healthy}
      taskmanager: {condition: service_started}

  replay:
    <<: *comove
    entrypoint: [comove]
    command: replay /usr/local/lib/python3.14/site-packages/flink_job/sample/harbour.csv.gz
      --to kafka://kafka:9092/reports --speed 30
    depends_on:
      submit: {condition: service_completed_successfully}

  watch:
    <<: *comove
    entrypoint: [comove]
    command: watch kafka://kafka:9092/comove --host 0.0.0.0 --port 8080
    ports:
      - 127.0.0.1:8080:8080
    depends_on:
      submit: {condition: service_completed_successfully}

volumes:
  state:
  topics:
