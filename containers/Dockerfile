# From the repository's root:
#   docker build -f containers/Dockerfile --target cpu  -t localhost/lmphos:0.1.0 .
#   docker build -f containers/Dockerfile --target cuda -t localhost/lmphos:0.1.0-cuda .

# Any Debian from 12 on.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS python
# Nextflow measures each task with `ps`.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates procps python3 python3-venv \
    && rm -rf /var/lib/apt/lists/* \
    && python3 -m venv /opt/lmphos
# USER: torch asks for the user's name, and an arbitrary id has none.
# PYTHONNOUSERSITE: Apptainer mounts the home folder, with whatever packages it holds.
ENV PATH=/opt/lmphos/bin:$PATH PIP_NO_CACHE_DIR=1 PYTHONNOUSERSITE=1 USER=lmphos
COPY --chmod=755 containers/entrypoint /usr/local/bin/entrypoint
ENTRYPOINT ["/usr/local/bin/entrypoint"]
CMD ["--help"]

FROM python AS wheel
COPY pyproject.toml README.md LICENSE /source/
COPY lmphos /source/lmphos
RUN pip wheel --no-deps --wheel-dir /wheel /source

# torch's usual build brings the CUDA libraries with it, and the host gives the driver.
FROM python AS cuda
RUN --mount=type=bind,from=wheel,source=/wheel,target=/wheel \
    pip install "$(echo /wheel/*.whl)[prott5]"
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 1000

FROM python AS cpu
# Empty means pip's own index, whose torch is several gigabytes larger.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN --mount=type=bind,from=wheel,source=/wheel,target=/wheel \
    pip install --no-deps ${TORCH_INDEX:+--index-url "$TORCH_INDEX"} torch \
    && pip install "$(echo /wheel/*.whl)[prott5]"
USER 1000
