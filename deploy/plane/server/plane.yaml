apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: bezalel
spec:
  serviceName: plane
  template:
    spec:
      containers:
        - name: bezalel
          args: [plane]
          env:
            # Secrets of its own, which no workspace gets: their commands can read what is given to them.
            - name: BEZALEL_ADMIN_TOKEN
              valueFrom:
                secretKeyRef: { name: plane-admin-token, key: token }
            - name: BEZALEL_METRICS_TOKEN
              valueFrom:
                secretKeyRef: { name: plane-metrics-token, key: token, optional: true }
          resources:
            requests: { memory: 256Mi }
            limits: { memory: 1Gi }
          volumeMounts:
            - { mountPath: /workspace, $patch: delete }
            - { name: state, mountPath: /var/lib/bezalel }
      volumes:
        - name: config
          configMap: { name: plane }
        - name: token
          secret: { secretName: workspace-token }
