# RBAC cannot confine the nodes' shared account to one node's objects, so this does.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ .Release.Name }}-node
  labels: {{- include "stowage.labels" . | nindent 4 }}
  {{- include "stowage.keep" . | nindent 2 }}
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [csi.stowage]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [cephclients]
  matchConditions:
    - name: from-a-node-plugin
      expression: request.userInfo.username == "system:serviceaccount:{{ .Release.Namespace }}:{{ .Release.Name }}-node"
  validations:
    - expression: >-
        request.userInfo.extra[?"authentication.kubernetes.io/node-name"].orValue([]) == [string(object.spec.node)] &&
        object.metadata.name == (object.spec.node + "." + object.spec.driver).lowerAscii() &&
        (oldObject == null || oldObject.spec.node == object.spec.node)
      message: a node's plugin may speak only for its own node
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ .Release.Name }}-node
  labels: {{- include "stowage.labels" . | nindent 4 }}
  {{- include "stowage.keep" . | nindent 2 }}
spec:
  policyName: {{ .Release.Name }}-node
  validationActions: [Deny]
