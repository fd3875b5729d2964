# The keys are listed in docs/settings.md. Applying a change restarts the pods.
workdir: /workspace
data-dir: /var/lib/bezalel
# With a token the server listens on the pod's address, where the kubelet's probes arrive.
auth-token-file: /etc/bezalel-token/token
log-format: json
