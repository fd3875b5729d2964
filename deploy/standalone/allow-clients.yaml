apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: bezalel-clients
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: bezalel
  policyTypes: [Ingress]
  ingress:
    # An expression, because kustomize would add this overlay's own labels to a matchLabels.
    - from:
        - podSelector:
            matchExpressions:
              - { key: bezalel-client, operator: In, values: ["true"] }
      ports:
        - { port: 8080 }
