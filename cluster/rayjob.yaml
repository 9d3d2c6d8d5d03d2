# One job on a cluster of its own, which is deleted afterwards. KubeRay makes its token.
# It needs the Secret `prisim-storage`: see docs/clusters.md.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: prisim-paper
spec:
  # A retry gets a new cluster, and resumes: the run's folder is named after the spec.
  entrypoint: >-
    python -m prisim run /opt/prisim/jobs/paper.yaml
    --set resources.device=cuda --set resources.train_workers=1
  backoffLimit: 2
  activeDeadlineSeconds: 43200
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 60
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    enableInTreeAutoscaling: true
    headGroupSpec:
      serviceType: ClusterIP
      # The head runs jobs' drivers, and no workers.
      rayStartParams: {num-cpus: "0"}
      template:
        spec:
          securityContext: &non-root
            runAsNonRoot: true
            runAsUser: 1000
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: ray-head
              image: prisim:cpu
              envFrom: &storage
                - secretRef: {name: prisim-storage}
              resources:
                requests: {cpu: "2", memory: 8Gi}
                limits: {cpu: "2", memory: 8Gi}
    workerGroupSpecs:
      - groupName: cpu
        replicas: 1
        minReplicas: 1
        maxReplicas: 8
        template:
          spec:
            securityContext: *non-root
            containers:
              - name: ray-worker
                image: prisim:cpu
                envFrom: *storage
                resources:
                  requests: {cpu: "8", memory: 16Gi}
                  limits: {cpu: "8", memory: 16Gi}
      # For a job without GPUs, drop this group and the entrypoint's --set options.
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 4
        template:
          spec:
            securityContext: *non-root
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: ray-worker
                image: prisim:cuda
                envFrom: *storage
                resources:
                  requests: {cpu: "4", memory: 16Gi, nvidia.com/gpu: 1}
                  limits: {cpu: "4", memory: 16Gi, nvidia.com/gpu: 1}
