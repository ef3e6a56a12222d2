# The build image needs Go, gcc and make. The binary is static, so the runtime image may be empty;
# choose one with a shell and your tools if the config has a password_command.
ARG BUILD_IMAGE=golang:1.26-bookworm
ARG RUNTIME_IMAGE=scratch

FROM ${BUILD_IMAGE} AS build
ARG VERSION=
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    make portable VERSION="${VERSION}" && mkdir -p /empty/sqlward

FROM ${RUNTIME_IMAGE}
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /empty/sqlward /var/lib/sqlward
COPY --from=build /src/bin/portable/sqlward /usr/local/bin/
# So state_dir defaults to /var/lib/sqlward, and SQLite has somewhere to sort.
ENV PATH=/usr/local/bin:/usr/bin:/bin XDG_STATE_HOME=/var/lib HOME=/var/lib/sqlward TMPDIR=/var/lib/sqlward USER=sqlward
USER 65532:65532
ENTRYPOINT ["sqlward"]
CMD ["serve", "--config", "/etc/sqlward/sqlward.yaml"]
