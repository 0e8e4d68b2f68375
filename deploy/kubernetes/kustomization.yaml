# kubectl apply -k deploy/kubernetes. See docs/deployment.md for what to set first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [settings.yaml, worker.yaml, retraining.yaml]
images:
  - {name: modstream, newName: registry.example.com/modstream}
