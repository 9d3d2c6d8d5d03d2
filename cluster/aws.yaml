# `ray up cluster/aws.yaml`: a cluster on EC2 with no public address. Run it from a machine that
# reaches the subnet. Replace each value in capitals.
cluster_name: prisim
auth_mode: token
max_workers: 12
idle_timeout_minutes: 10
provider:
  type: aws
  region: eu-west-1
  use_internal_ips: true
auth:
  ssh_user: ubuntu
docker:
  image: YOUR_REGISTRY/prisim:cuda
  container_name: prisim
  run_options: ["--env", "PRISIM_STORAGE=s3://YOUR_BUCKET/prisim", "--env", "AWS_REGION=eu-west-1"]
head_node_type: head
available_node_types:
  head:
    resources: {CPU: 0}
    node_config: &node
      InstanceType: m7i.xlarge
      # Docker and NVIDIA's driver must be in the machine image.
      ImageId: YOUR_AMI
      IamInstanceProfile: {Name: YOUR_PROFILE_WITH_ACCESS_TO_THE_BUCKET}
      BlockDeviceMappings:
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 150}}
      # Without a group of your own, Ray makes one that opens SSH to everyone.
      NetworkInterfaces:
        - DeviceIndex: 0
          AssociatePublicIpAddress: false
          SubnetId: YOUR_PRIVATE_SUBNET
          Groups: [YOUR_SECURITY_GROUP]
  cpu:
    min_workers: 1
    max_workers: 8
    resources: {}
    node_config:
      <<: *node
      InstanceType: c7i.2xlarge
  gpu:
    min_workers: 0
    max_workers: 4
    resources: {}
    node_config:
      <<: *node
      InstanceType: g6.xlarge
# The image has everything.
setup_commands: []
head_setup_commands: []
head_start_ray_commands:
  - ray stop
  - >-
    ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --disable-usage-stats
