# The plane's pod, plane-0. There is only ever one, since its database is a file. Apply the folder above, not this.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
labels:
  - pairs:
      app.kubernetes.io/component: plane
    includeSelectors: true
configMapGenerator:
  - name: bezalel-config
    behavior: replace
    files:
      - bezalel.yaml
patches:
  - path: plane.yaml
  - target: { kind: StatefulSet }
    patch: |
      - { op: replace, path: /spec/volumeClaimTemplates/0/metadata/name, value: state }
      - { op: remove, path: /spec/volumeClaimTemplates/1 }
      - { op: replace, path: /spec/template/spec/containers/0/ports/0/containerPort, value: 3020 }
  - target: { kind: Service }
    patch: |
      - { op: replace, path: /spec/ports/0, value: { name: mcp, port: 3020, targetPort: 3020 } }
  - target: { kind: StatefulSet|Service|NetworkPolicy|ConfigMap }
    patch: |
      - { op: replace, path: /metadata/name, value: plane }
