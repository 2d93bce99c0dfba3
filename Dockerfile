# Any Debian with Node and npm.
ARG BASE=node:24-bookworm-slim

FROM ${BASE} AS build
WORKDIR /src
COPY package.json package-lock.json .npmrc ./
RUN npm ci --no-audit --no-fund
COPY . .
RUN npm run build && npm prune --omit=dev --no-audit --no-fund

FROM ${BASE}
# A release in Ceph's own repository. Empty takes Debian's, which cannot read aes256k keys.
ARG CEPH_RELEASE=tentacle
ARG CEPH_REPOSITORY=https://download.ceph.com
RUN install() { apt-get update && apt-get install -y --no-install-recommends "$@"; } \
  && if [ -n "$CEPH_RELEASE" ]; then \
    install ca-certificates curl \
    && curl -fsSL -o /usr/share/keyrings/ceph.asc "$CEPH_REPOSITORY/keys/release.asc" \
    && . /etc/os-release \
    && echo "deb [signed-by=/usr/share/keyrings/ceph.asc] $CEPH_REPOSITORY/debian-$CEPH_RELEASE $VERSION_CODENAME main" \
      >/etc/apt/sources.list.d/ceph.list; \
  fi \
  && install ceph-common ceph-fuse fuse3 qemu-system-common qemu-utils qemu-block-extra e2fsprogs xfsprogs kmod tini \
  && qemu-storage-daemon --version && ceph --version | grep -F "$CEPH_RELEASE" \
  && rm -rf /var/lib/apt/lists/*
WORKDIR /opt/stowage
COPY --from=build /src/package.json ./
COPY --from=build /src/node_modules node_modules
COPY --from=build /src/dist dist
COPY --from=build /src/descriptions descriptions
RUN chmod +x dist/stowage.js && ln -s /opt/stowage/dist/stowage.js /usr/local/bin/stowage
USER 1000
# On a node it shares the host's processes, and so is not the first.
ENTRYPOINT ["tini", "-s", "--", "stowage"]
