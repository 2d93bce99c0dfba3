replicas: 2
uploads: true
hook:
  enabled: true
  mountsUploads: false
