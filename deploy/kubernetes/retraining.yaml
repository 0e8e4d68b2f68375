# Learns from the week's decisions. `promote` refuses a model that does worse than the current one.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: modstream-retraining
spec:
  schedule: "0 3 * * 1"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0 # The same decisions would be refused again.
      activeDeadlineSeconds: 14400
      template:
        metadata:
          labels: {app.kubernetes.io/name: modstream, app.kubernetes.io/component: retraining}
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            fsGroup: 10001
            seccompProfile: {type: RuntimeDefault}
          tolerations:
            - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
          # Init containers run in order, and stop at the first that fails.
          initContainers:
            - name: export
              image: &image modstream:0.1.0-cuda
              args: [export, --since, 7d, --out, /work/train.parquet, --test-out, /work/test.parquet]
              envFrom:
                - configMapRef: {name: modstream}
                - secretRef: {name: modstream, optional: true}
              securityContext: &confined
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
              volumeMounts: &mounts
                - {name: work, mountPath: /work}
                - {name: models, mountPath: /models}
            - name: train
              image: *image
              args: [train, /work/train.parquet, --from, /models, --out, /work/model, --device, cuda]
              resources:
                requests: {cpu: "2", memory: 4Gi}
                limits: {memory: 8Gi, nvidia.com/gpu: "1"}
              securityContext: *confined
              volumeMounts: *mounts
          containers:
            - name: promote
              image: *image
              args: [promote, /work/model, --registry, /models, --test, /work/test.parquet]
              securityContext: *confined
              volumeMounts: *mounts
          volumes:
            - {name: work, emptyDir: {}}
            - {name: models, persistentVolumeClaim: {claimName: modstream-models}}
