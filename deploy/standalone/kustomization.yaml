# Bezalel in pods of its own: http://bezalel-0.bezalel:8080/mcp, http://bezalel-1.bezalel:8080/mcp, and so on.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
  - allow-clients.yaml
labels:
  - pairs:
      app.kubernetes.io/component: standalone
    includeSelectors: true
replicas:
  - { name: bezalel, count: 2 }
images:
  - { name: bezalel, newName: bezalel, newTag: local }
