# A standing Ray cluster for KubeRay 1.7. Its only Service is internal to Kubernetes.
# It needs the Secrets `prisim-token` and `prisim-storage`: see docs/clusters.md.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: prisim
spec:
  rayVersion: "2.61.0"
  authOptions:
    mode: token
    secretName: prisim-token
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
    # Starts when a job sets resources.device to cuda.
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
