# From the repository's root:
#   docker build -f deploy/Dockerfile -t modstream:0.1.0 .
#   docker build -f deploy/Dockerfile -t modstream:0.1.0-cuda --build-arg TORCH=cu128 .
FROM python:3.12-slim AS build
# torch's CUDA wheels bring the CUDA libraries, so one base image serves both.
ARG TORCH=cpu
ENV PATH=/opt/modstream/bin:$PATH
# The versions that modstream accepts are in pyproject.toml.
# hadolint ignore=DL3013
RUN python -m venv /opt/modstream \
    && pip install --no-cache-dir torch --index-url "https://download.pytorch.org/whl/${TORCH}"
COPY . /source
# hadolint ignore=DL3013
RUN pip install --no-cache-dir /source

FROM python:3.12-slim
COPY --from=build /opt/modstream /opt/modstream
RUN useradd --uid 10001 --create-home modstream
USER 10001
WORKDIR /home/modstream
ENV PATH=/opt/modstream/bin:$PATH \
    NUMBA_CACHE_DIR=/home/modstream/.cache/numba
# Compiles the kernels for the CPU that builds. On another kind, a container compiles as it starts.
RUN modstream score --text "you are a stupid idiot"
ENV MODSTREAM_HTTP=0.0.0.0:6066 \
    MODSTREAM_LOG_FORMAT=json
EXPOSE 6066
HEALTHCHECK --start-period=2m \
    CMD ["python", "-c", "from urllib.request import urlopen; urlopen('http://127.0.0.1:6066/healthz')"]
ENTRYPOINT ["modstream"]
CMD ["run"]
