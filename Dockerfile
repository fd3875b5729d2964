# docker build -t bezalel .
# docker build -t bezalel:lsp --target lsp .

FROM node:24-bookworm-slim AS build
WORKDIR /src
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
ARG VERSION
RUN BEZALEL_BUILD_VERSION="${VERSION:-$(date -u +%Y%m.%d.0)}" node scripts/build.mjs \
    && node scripts/stage.mjs /opt/bezalel

# NODE_ENV stays unset: commands would inherit it, and npm would then skip a project's dev dependencies.
FROM node:24-bookworm-slim AS runtime
RUN apt-get update \
    && apt-get install -y --no-install-recommends bash ca-certificates curl git procps tini \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o 1000 -g 1000 /workspace
COPY --from=build /opt/bezalel /opt/bezalel
RUN ln -s /opt/bezalel/dist/bin/bezalel.js /usr/local/bin/bezalel
USER 1000:1000
WORKDIR /workspace
EXPOSE 8080
# Kubernetes ignores this check, so its tcp:// form of BEZALEL_PORT never reaches it.
HEALTHCHECK --interval=30s --timeout=5s --start-period=5s \
    CMD curl -fsS --noproxy '*' "http://127.0.0.1:${BEZALEL_PORT:-8080}/health" || exit 1
ENTRYPOINT ["tini", "--", "bezalel"]
CMD []

FROM golang:1.26-bookworm AS go
RUN CGO_ENABLED=0 GOBIN=/out go install golang.org/x/tools/gopls@v0.20.0

FROM runtime AS lsp
USER 0:0
RUN apt-get update \
    && apt-get install -y --no-install-recommends clangd python3 \
    && rm -rf /var/lib/apt/lists/*
RUN npm install --global --ignore-scripts --cache /tmp/npm pyright@1 typescript@7 \
    && rm -rf /tmp/npm
# gopls runs the go command.
COPY --from=go /usr/local/go /usr/local/go
COPY --from=go /out/gopls /usr/local/bin/gopls
RUN ln -s /usr/local/go/bin/go /usr/local/go/bin/gofmt /usr/local/bin/
USER 1000:1000

# The last stage is the default target.
FROM runtime
