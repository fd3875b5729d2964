# The plane at http://plane:3020/mcp, in front of workspace pods that only it can reach.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - server
  - workspaces
  - network-policies.yaml
# Each one needs an entry in server/bezalel.yaml.
replicas:
  - { name: workspace, count: 2 }
images:
  - { name: bezalel, newName: bezalel, newTag: local }
