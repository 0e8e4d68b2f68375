apiVersion: v1
kind: ConfigMap
metadata:
  name: modstream
data:
  MODSTREAM_BROKERS: kafka:9092
  MODSTREAM_REDIS: redis://redis:6379
  # For SASL over TLS, with MODSTREAM_KAFKA_PASSWORD in the Secret named modstream:
  # MODSTREAM_KAFKA: security.protocol=SASL_SSL sasl.mechanism=SCRAM-SHA-512 sasl.username=modstream
---
# Running workers follow this file, so the brake needs no restart.
apiVersion: v1
kind: ConfigMap
metadata:
  name: modstream-policy
data:
  policy.toml: |
    brake = false
---
# The model registry. Workers on every node read it, and retraining writes to it.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: modstream-models
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 5Gi}
