# Files, jobs and idempotency keys belong to one pod, so each pod has a lasting name and volumes of its own.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: bezalel
spec:
  serviceName: bezalel
  podManagementPolicy: Parallel
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        # Otherwise every start walks the workspace and changes the modes of its files.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: bezalel
          image: bezalel
          env:
            # Named, so that a bezalel.yaml which a command leaves in the workspace is never read.
            - { name: BEZALEL_CONFIG, value: /etc/bezalel/bezalel.yaml }
            # Opens only /metrics. Without this Secret, only the main token does.
            - name: BEZALEL_METRICS_TOKEN
              valueFrom:
                secretKeyRef: { name: bezalel-metrics-token, key: token, optional: true }
            - { name: HOME, value: /home/bezalel }
          ports:
            - { name: mcp, containerPort: 8080 }
          startupProbe:
            httpGet: { path: /health, port: mcp }
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: { path: /health, port: mcp }
            timeoutSeconds: 5
          # Patient: a restart ends every job, and a build may be taking all the CPU.
          livenessProbe:
            httpGet: { path: /health, port: mcp }
            timeoutSeconds: 10
            periodSeconds: 20
            failureThreshold: 6
          # Commands and language servers count against these too.
          resources:
            requests: { cpu: 250m, memory: 512Mi, ephemeral-storage: 1Gi }
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: workspace, mountPath: /workspace }
            - { name: data, mountPath: /var/lib/bezalel }
            - { name: home, mountPath: /home/bezalel }
            - { name: tmp, mountPath: /tmp }
            - { name: config, mountPath: /etc/bezalel, readOnly: true }
            - { name: token, mountPath: /etc/bezalel-token, readOnly: true }
      volumes:
        - { name: home, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
        - name: config
          configMap: { name: bezalel-config }
        - name: token
          secret: { secretName: bezalel-token }
  volumeClaimTemplates:
    - metadata:
        name: workspace
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
    # Keys, job logs and undo.
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 5Gi }
