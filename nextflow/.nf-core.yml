repository_type: modules
org_path: lmphos
container-registry:
  - localhost
