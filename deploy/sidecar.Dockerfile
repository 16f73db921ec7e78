# From the repository's root: docker build -f deploy/sidecar.Dockerfile -t spansieve .
FROM python:3.11-slim AS build
ENV PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_NO_CACHE_DIR=1 HF_HUB_DISABLE_TELEMETRY=1
WORKDIR /src
COPY LICENSE README.md constraints.txt pyproject.toml ./
COPY sidecar sidecar
# --build-arg THOROUGH=1 adds the name model of `redaction.mode: thorough`.
ARG THOROUGH=
RUN python -m venv /opt/spansieve && /opt/spansieve/bin/pip install -c constraints.txt ".${THOROUGH:+[thorough]}"
# Compiles the patterns, and keeps only the converted model, not the download that it is made from.
RUN export HF_HOME=/tmp/download XDG_CACHE_HOME=/opt/spansieve/cache \
    && /opt/spansieve/bin/spansieve redact < /dev/null \
    && if [ -n "$THOROUGH" ]; then /opt/spansieve/bin/spansieve fetch-model; fi \
    && chmod -R a+rX /opt/spansieve/cache

FROM python:3.11-slim
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /var/lib/spansieve spansieve \
    && install -d -m 700 -o spansieve -g spansieve /var/lib/spansieve
COPY --from=build /opt/spansieve /opt/spansieve
ENV PATH=/opt/spansieve/bin:$PATH \
    XDG_CACHE_HOME=/opt/spansieve/cache \
    HF_HUB_OFFLINE=1 \
    HF_HUB_DISABLE_TELEMETRY=1
USER 10001:10001
WORKDIR /var/lib/spansieve
VOLUME /var/lib/spansieve
EXPOSE 14317 14318 14319
# With `tls`, or another listen.http port, replace this check.
HEALTHCHECK --interval=10s --start-period=3m \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 14318); c.request('GET', '/readyz?exclude=sinks'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["spansieve"]
CMD ["serve"]
