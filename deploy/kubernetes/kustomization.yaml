# One pod with the Collector and the sidecar. docs/deployment.md lists the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - workload.yaml
# Add `newName` to each, with the place that you pushed the image to.
images:
  - {name: spansieve, newTag: 0.1.0}
  - {name: otelcol-spansieve, newTag: 0.1.0}
configMapGenerator:
  - name: spansieve
    files: [collector.yaml, sidecar.yaml]
