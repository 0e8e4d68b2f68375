apiVersion: apps/v1
kind: Deployment
metadata:
  name: modstream
spec:
  selector:
    matchLabels: &labels {app.kubernetes.io/name: modstream, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: *labels
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "6066"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # A Service named modstream-* would set variables with our prefix.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # numba reads its cache only from a folder that it can write to.
        - name: kernels
          image: &image modstream:0.1.0
          command: [cp, -r, /home/modstream/.cache/numba, /tmp/]
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - &scratch {name: scratch, mountPath: /tmp}
        - name: first-model
          image: *image
          args: [promote, default, --registry, /models, --if-empty]
          env: &kernels
            - {name: NUMBA_CACHE_DIR, value: /tmp/numba}
          securityContext: *confined
          volumeMounts:
            - *scratch
            - {name: models, mountPath: /models}
      containers:
        - name: worker
          image: *image
          args: [run, --model, /models, --policy, /policy/policy.toml]
          env: *kernels
          envFrom:
            - configMapRef: {name: modstream}
            - secretRef: {name: modstream, optional: true}
          ports:
            - {name: http, containerPort: 6066}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          # Stays green while Kafka or Redis is away, since a restart would not bring them back.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          # The limit leaves room for the graph's refresh, which grows with the graph.
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 4Gi}
          securityContext: *confined
          volumeMounts:
            - *scratch
            - {name: models, mountPath: /models, readOnly: true}
            - {name: policy, mountPath: /policy, readOnly: true}
      volumes:
        - {name: scratch, emptyDir: {}}
        - {name: models, persistentVolumeClaim: {claimName: modstream-models}}
        - {name: policy, configMap: {name: modstream-policy}}
---
# Needs an adapter, such as prometheus-adapter, that serves each pod's sum of this metric.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: modstream
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: modstream}
  minReplicas: 2
  maxReplicas: 8 # the input topic's partitions
  metrics:
    - type: Pods
      pods:
        metric: {name: modstream_lag_records}
        target: {type: AverageValue, averageValue: 100k}
  behavior:
    scaleDown:
      stabilizationWindowSeconds: 900
      policies:
        - {type: Pods, value: 1, periodSeconds: 300}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: modstream
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: modstream, app.kubernetes.io/component: worker}
