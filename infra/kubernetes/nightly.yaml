# Submits jobs/nightly.yaml to the cluster of cluster/raycluster.yaml, and fails when the job does.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: prisim-nightly
spec:
  schedule: "0 1 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 3600
  jobTemplate:
    spec:
      # The job recovers from faults itself, and a retry would hide a champion's regression.
      backoffLimit: 0
      activeDeadlineSeconds: 79200
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 1000
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: submit
              image: prisim:cpu
              command:
                - prisim
                - submit
                - /opt/prisim/jobs/nightly.yaml
                - --address=http://prisim-head-svc:8265
              env:
                - name: RAY_AUTH_TOKEN
                  valueFrom:
                    secretKeyRef: {name: prisim-token, key: auth_token}
              resources:
                requests: {cpu: 250m, memory: 1Gi}
                limits: {memory: 2Gi}
