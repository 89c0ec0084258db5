# From the repository's root:
#   docker build -f containers/Dockerfile --target cpu -t tradewind/cpu .
#   docker build -f containers/Dockerfile --target gpu -t tradewind/gpu .
# For a driver older than 580, add --build-arg CUDA=12.

# Any Debian 12. CUDA comes in torch's wheels, and the driver from the host.
ARG BASE=debian:bookworm-20250520-slim

FROM ${BASE} AS python
RUN apt-get update && apt-get upgrade --yes \
    && apt-get install --yes --no-install-recommends ca-certificates python3 tini tzdata \
    && rm -r /var/lib/apt/lists/* \
    && useradd --create-home --uid 10001 tradewind
ENV PATH=/opt/tradewind/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    LANG=C.UTF-8 \
    PYTHONUNBUFFERED=1 \
    NUMBA_CACHE_DIR=/tmp/numba \
    OMP_WAIT_POLICY=passive \
    DO_NOT_TRACK=1

FROM python AS builder
RUN apt-get update && apt-get install --yes --no-install-recommends python3-venv \
    && python3 -m venv /opt/tradewind
WORKDIR /source
COPY . .
# The build has no repository, so this tells it the commit to record in each manifest.
ARG TRADEWIND_COMMIT
ENV PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/source/constraints.txt

FROM builder AS cpu-packages
# PyPI's torch brings 3 GB of CUDA. Asking for `+cpu` makes it an error to get that one.
ARG TORCH_FROM="--index-url https://download.pytorch.org/whl/cpu"
RUN pip install --no-deps ${TORCH_FROM} "$(grep ^torch== constraints.txt)+cpu" \
    && pip install ".[cds,dask,docker,earthdata,grib,kubernetes,tensorflow]"

FROM builder AS gpu-packages
ARG CUDA=13
ARG TORCH_CUDA_12_FROM="--extra-index-url https://download.pytorch.org/whl/cu126"
# PyPI's torch is for CUDA 13, as are the pinned libraries. That for CUDA 12 names its own.
RUN case "${CUDA}" in \
        13) ;; \
        12) sed -i -E '/^(cuda|nvidia)-/d; s/^torch==.*/&+cu126/' constraints.txt \
            && pip install ${TORCH_CUDA_12_FROM} torch ;; \
        *) echo "CUDA must be 12 or 13, not ${CUDA}" >&2; exit 1 ;; \
    esac
# TensorFlow is the CPU build: the cuDNN of its CUDA build would overwrite torch's.
RUN pip install ".[cds,dlesym-base,earthdata,grib,tensorflow]" \
    && pip install --no-deps earth2studio==1.0.0 nvidia-physicsnemo==2.3.0

FROM python AS gpu
# Triton and torch.compile build their kernels' launchers at run time.
RUN apt-get update && apt-get install --yes --no-install-recommends g++ python3-dev \
    && rm -r /var/lib/apt/lists/*
COPY --from=gpu-packages /opt/tradewind /opt/tradewind
# GKE and Vertex AI mount the driver under /usr/local/nvidia, and leave the image to look there.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64
USER 10001
WORKDIR /home/tradewind
ENTRYPOINT ["tini", "--"]
CMD ["tradewind", "--help"]

FROM python AS cpu
COPY --from=cpu-packages /opt/tradewind /opt/tradewind
USER 10001
WORKDIR /home/tradewind
# Process 1 ignores a signal that it has no handler for. tini passes SIGTERM on.
ENTRYPOINT ["tini", "--"]
CMD ["tradewind", "--help"]
