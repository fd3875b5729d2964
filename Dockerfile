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
    && apt-get install -y --no-install-recommends bash ca-certificates curl git iproute2 procps tini \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o 1000 -g 1000 /workspace
COPY --from=build /opt/bezalel /opt/bezalel
COPY scripts/image/health-check.sh /opt/bezalel/
RUN ln -s /opt/bezalel/dist/bin/bezalel.js /usr/local/bin/bezalel
USER 1000:1000
WORKDIR /workspace
# The sidecar's port, and the plane's.
EXPOSE 8080 3020
HEALTHCHECK --interval=30s --timeout=5s --start-period=5s CMD ["bash", "/opt/bezalel/health-check.sh"]
ENTRYPOINT ["tini", "--", "bezalel"]
CMD []

# Raise the two together: a gopls from before this Go misreads its newer language features.
FROM golang:1.26-bookworm AS go
RUN CGO_ENABLED=0 GOBIN=/out go install golang.org/x/tools/gopls@v0.23.0

FROM runtime AS lsp
USER 0:0
# Without the headers of the C and C++ libraries, clangd reports every standard #include as missing.
RUN apt-get update \
    && apt-get install -y --no-install-recommends clangd libc6-dev libstdc++-12-dev python3 \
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
