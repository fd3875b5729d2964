# An agent's pod, agent-0, with Bezalel beside it at http://127.0.0.1:8080/mcp.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
labels:
  - pairs:
      app.kubernetes.io/component: sidecar
    includeSelectors: true
patches:
  # An init container that always restarts is a native sidecar: it is up before the agent starts, and stops after it.
  - target: { kind: StatefulSet }
    patch: |
      - { op: move, from: /spec/template/spec/containers, path: /spec/template/spec/initContainers }
      - { op: add, path: /spec/template/spec/initContainers/0/restartPolicy, value: Always }
  - path: agent.yaml
  # A name of its own, so that both overlays fit in one namespace.
  - target: { kind: StatefulSet|Service|NetworkPolicy|ConfigMap }
    patch: |
      - { op: replace, path: /metadata/name, value: agent }
images:
  - { name: bezalel, newName: bezalel, newTag: local }
