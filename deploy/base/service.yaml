# Headless: it gives each pod a DNS name, POD.SERVICE, and balances nothing.
apiVersion: v1
kind: Service
metadata:
  name: bezalel
spec:
  clusterIP: None
  # A busy pod keeps its name: no other pod could answer for it.
  publishNotReadyAddresses: true
  ports:
    - { name: mcp, port: 8080, targetPort: 8080 }
