# Two replicas, each with a disk of its own at /notes. `npm start` applies this file to an empty cluster.
apiVersion: v1
kind: Service
metadata:
  name: notes
spec:
  clusterIP: None
  selector:
    app: notes
  ports:
    - name: http
      port: 8080
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: notes
spec:
  serviceName: notes
  replicas: 2
  selector:
    matchLabels:
      app: notes
  template:
    metadata:
      labels:
        app: notes
    spec:
      containers:
        - name: main
          image: busybox:1.37
          command: [httpd, -f, -p, "8080", -h, /notes]
          volumeMounts:
            - name: data
              mountPath: /notes
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 1Gi
