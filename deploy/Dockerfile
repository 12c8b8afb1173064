# From the repository's root: docker build -f deploy/Dockerfile -t nightfold:0.1.0 .
FROM python:3.11.14-slim-bookworm AS base
ENV PATH=/opt/nightfold/bin:$PATH \
    ORT_DISABLE_TELEMETRY=1 \
    HF_HUB_DISABLE_TELEMETRY=1 \
    NIGHTFOLD_MODEL_CACHE=/opt/models
ARG EMBEDDING_MODEL=sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
ENV NIGHTFOLD_EMBEDDING_MODEL=$EMBEDDING_MODEL

FROM base AS build
# Such as ".[audio,images]", or ". s3fs" for attachments in S3.
ARG PACKAGES=.
WORKDIR /source
COPY . .
RUN python -m venv /opt/nightfold && /opt/nightfold/bin/pip install --no-cache-dir $PACKAGES
# The compiled models go into the image, so that a container starts quickly and needs no way out to the internet.
RUN python deploy/fetch_models.py && chmod -R a+rX /opt/models

FROM base
RUN useradd --uid 10001 --create-home nightfold && install -d -o nightfold -m 700 /data
COPY --from=build /opt/models /opt/models
COPY --from=build /opt/nightfold /opt/nightfold
# Reachable from outside the container, and so never without an API key.
ENV HF_HOME=/data/hub \
    NIGHTFOLD_DATA=/data \
    NIGHTFOLD_HOST=0.0.0.0 \
    NIGHTFOLD_REQUIRE_KEYS=true
USER 10001
WORKDIR /data
EXPOSE 8420
ENTRYPOINT ["nightfold"]
CMD ["serve"]
