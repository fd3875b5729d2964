apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: bezalel
spec:
  serviceName: agent
  template:
    spec:
      containers:
        - name: agent
          # A stand-in that waits, from which `bezalel call` works. Put your agent's image and command here.
          image: bezalel
          command: [tini, --, sleep, infinity]
          env:
            - { name: BEZALEL_URL, value: "http://127.0.0.1:8080/mcp" }
            - name: BEZALEL_AUTH_TOKEN
              valueFrom:
                secretKeyRef: { name: bezalel-token, key: token }
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: workspace, mountPath: /workspace }
            - { name: agent-tmp, mountPath: /tmp }
      volumes:
        - { name: agent-tmp, emptyDir: {} }
