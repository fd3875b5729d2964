# These add to the base's policy, which closes both kinds of pod.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: plane-traffic
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: bezalel, app.kubernetes.io/component: plane }
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: { bezalel-client: "true" }
      ports:
        - { port: 3020 }
  egress:
    - to:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: bezalel, app.kubernetes.io/component: workspace }
      ports:
        - { port: 8080 }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: workspace-from-plane
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: bezalel, app.kubernetes.io/component: workspace }
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: bezalel, app.kubernetes.io/component: plane }
      ports:
        - { port: 8080 }
