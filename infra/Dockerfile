# From the repository's root:
#   docker build -f infra/Dockerfile -t prisim:cpu .
#   docker build -f infra/Dockerfile -t prisim:cuda --build-arg TORCH=cuda .
# torch's CUDA wheels bring their own libraries; the host needs only NVIDIA's driver and runtime.
FROM python:3.11-slim

ARG TORCH=cpu
# For the CPU image: pip options that select torch's CPU build, from PyTorch's install page.
# Without them the image works all the same, and is several GB larger.
ARG TORCH_CPU_OPTIONS=""

# KubeRay's probes call wget. `ray up` needs rsync and ssh.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends openssh-client procps rsync wget \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/prisim
COPY constraints.txt ./
RUN case "$TORCH" in \
        cpu) pip install --no-cache-dir --no-deps --constraint constraints.txt $TORCH_CPU_OPTIONS torch ;; \
        cuda) pip install --no-cache-dir --constraint constraints.txt torch ;; \
        *) echo "TORCH must be cpu or cuda" >&2; exit 1 ;; \
    esac
COPY pyproject.toml README.md ./
COPY prisim prisim
COPY jobs jobs
RUN pip install --no-cache-dir --constraint constraints.txt . boto3 \
    && rm -rf prisim build prisim.egg-info \
    && useradd --create-home --uid 1000 prisim

USER 1000
WORKDIR /home/prisim
# Without this file Ray asks cloud metadata addresses where it runs.
RUN echo '{}' > ray_bootstrap_config.yaml
ENV RAY_AUTH_MODE=token \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/ \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
CMD ["prisim", "--help"]
