# Any Debian with Rust 1.95 or newer will do.
ARG BUILDER=rust:1.95-slim-bookworm

FROM ${BUILDER} AS build
WORKDIR /src

COPY build/packages.txt build/
RUN apt-get update && xargs apt-get install --yes --no-install-recommends <build/packages.txt

COPY build/static-kerberos build/
RUN build/static-kerberos

# The dependencies, around an empty program, so that a change to src/ does not rebuild them.
COPY build/static-binary build/
COPY Cargo.toml Cargo.lock ./
RUN mkdir src && echo 'fn main() {}' >src/main.rs && build/static-binary && rm -r src dist

COPY build.rs ./
COPY src src
# Cargo goes by time, and the real main.rs may be older than the empty one.
RUN touch src/main.rs && build/static-binary

FROM scratch
ARG REVISION
LABEL org.opencontainers.image.title="dyk-archive" \
      org.opencontainers.image.description="Lands the Parsoid HTML of 25 Wikipedias' Did You Know archives in an Iceberg table" \
      org.opencontainers.image.version="0.1.0" \
      org.opencontainers.image.revision="${REVISION}" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/.cache/krb5/NOTICE /licenses/kerberos
COPY LICENSE /licenses/dyk-archive
COPY --from=build /src/dist/dyk-archive /
# With this, the program refuses to write a table that would vanish with the container.
ENV DYK_IN_CONTAINER=true
USER 900:900
ENTRYPOINT ["/dyk-archive"]
CMD ["--help"]
