apiVersion: v2
name: uploads
version: 1.0.0
