# From the repository's root:
#   docker build -f deploy/Dockerfile -t linalgd .
#   docker build -f deploy/Dockerfile -t linalgd:cuda --target cuda .

# Debian 12 or Ubuntu 24.04. The two CUDA images must be of one release; docs/deployment.md lists older ones' faults.
ARG CPU_BASE=debian:12-slim
ARG CUDA_BUILD_BASE=nvidia/cuda:13.4.3-devel-ubuntu24.04
ARG CUDA_BASE=nvidia/cuda:13.4.3-runtime-ubuntu24.04

FROM ${CUDA_BUILD_BASE} AS cuda-build
ARG CUDA_ARCHITECTURES
ARG JOBS
WORKDIR /src
COPY . .
RUN CMAKE_ARGS="-DLINALGD_CUDA=ON ${CUDA_ARCHITECTURES:+-DCMAKE_CUDA_ARCHITECTURES=$CUDA_ARCHITECTURES}" \
  CCACHE_BASEDIR=/src ./run package deb

FROM ${CPU_BASE} AS cpu-build
ARG JOBS
WORKDIR /src
COPY . .
RUN CCACHE_BASEDIR=/src ./run package deb

# The two targets differ only in their base, their package and their variables.
FROM ${CUDA_BASE} AS cuda
COPY --from=cuda-build /src/dist/ /src/deploy/image/ /tmp/linalgd/
RUN /tmp/linalgd/install.sh
USER 10001:10001
ENV LINALGD_LISTEN=0.0.0.0:50051 LINALGD_HEALTH_LISTEN=127.0.0.1:50052 LINALGD_DEVICE=gpu
ENV CUDA_CACHE_PATH=/var/cache/linalgd LINALGD_KERNEL_CACHE=/var/cache/linalgd/fused
EXPOSE 50051
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s CMD ["linalgd", "--check"]
ENTRYPOINT ["linalgd-entrypoint"]

FROM ${CPU_BASE} AS cpu
COPY --from=cpu-build /src/dist/ /src/deploy/image/ /tmp/linalgd/
RUN /tmp/linalgd/install.sh
USER 10001:10001
ENV LINALGD_LISTEN=0.0.0.0:50051 LINALGD_HEALTH_LISTEN=127.0.0.1:50052 LINALGD_DEVICE=cpu
EXPOSE 50051
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s CMD ["linalgd", "--check"]
ENTRYPOINT ["linalgd-entrypoint"]
