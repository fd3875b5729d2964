# The keys are listed in docs/plane-api.md. Applying a change restarts the pod.
host: 0.0.0.0
port: 3020
# Below the volume's root, which belongs to root.
state-dir: /var/lib/bezalel/plane
# What agents are told to call. Behind an Ingress, put its address here.
public-url: http://plane:3020
log-format: json
plane:
  workspaces:
    - { name: main, url: "http://workspace-0.workspace:8080/mcp", token-file: /etc/bezalel-token/token }
    - { name: second, url: "http://workspace-1.workspace:8080/mcp", token-file: /etc/bezalel-token/token }
