# For the Flink Kubernetes operator. Set the image, the Kafka addresses and the bucket, then
#   kubectl apply -f deploy/kubernetes.yaml
# Applying a change stops the job with a savepoint and starts the new one from it.
apiVersion: flink.apache.org/v1beta1
kind: FlinkDeployment
metadata:
  name: comove
spec:
  image: registry.example.org/comove:0.2.0
  flinkVersion: v2_4
  serviceAccount: flink
  flinkConfiguration:
    execution.checkpointing.dir: s3://example-bucket/comove/checkpoints
    execution.checkpointing.savepoint-dir: s3://example-bucket/comove/savepoints
    execution.checkpointing.interval: 5s
    high-availability.type: kubernetes
    high-availability.storageDir: s3://example-bucket/comove/ha
    # Python's memory is outside the JVM's pools, so it is set aside as overhead.
    taskmanager.memory.jvm-overhead.min: 2g
    taskmanager.memory.jvm-overhead.max: 2g
    taskmanager.memory.managed.size: 128m
    jobmanager.memory.jvm-overhead.min: 1g
    jobmanager.memory.jvm-overhead.max: 1g
    taskmanager.network.memory.buffer-debloat.enabled: "true"
    taskmanager.numberOfTaskSlots: "2"
    metrics.reporter.prom.factory.class: org.apache.flink.metrics.prometheus.PrometheusReporterFactory
  podTemplate:
    spec:
      containers:
        - name: flink-main-container
          env:
            - name: ENABLE_BUILT_IN_PLUGINS
              value: flink-s3-fs-presto-2.4.0.jar
          volumeMounts:
            - name: kafka-client
              mountPath: /etc/comove
              readOnly: true
      volumes:
        # kubectl create secret generic comove-kafka --from-file=client.properties --from-file=ca.pem
        - name: kafka-client
          secret:
            secretName: comove-kafka
  jobManager:
    replicas: 2
    resource: {cpu: 1, memory: 2560m}
  taskManager:
    resource: {cpu: 2, memory: 5g}
  job:
    jarURI: local:///opt/flink/lib/flink-python-2.4.0.jar
    entryClass: org.apache.flink.client.python.PythonDriver
    args:
      - -pyclientexec
      - /usr/local/bin/python3
      - -pym
      - flink_job
      - run
      - kafka://kafka:9093/reports
      - --out
      - kafka://kafka:9093/comove
      - --kafka-config
      - /etc/comove/client.properties
      - --model
      - harbour
    parallelism: 2
    upgradeMode: savepoint
    allowNonRestoredState: false
