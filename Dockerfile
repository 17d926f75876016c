# Any Debian with Rust 1.95 or newer will do.
ARG BUILDER=rust:1.95-slim-bookworm

FROM ${BUILDER} AS toolchain
WORKDIR /src

COPY build/packages.txt build/
RUN apt-get update && xargs apt-get install --yes --no-install-recommends <build/packages.txt
COPY build/kerberos-source build/

# `make image` gives a new NOW each time, so this stage always asks Debian for its Kerberos.
# The next stage keeps its cached layers for as long as the answer stays the same.
FROM toolchain AS kerberos-version
ARG NOW
RUN build/kerberos-source version >/kerberos-version && rm -r .cache

FROM toolchain AS build
COPY --from=kerberos-version /kerberos-version /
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

COPY LICENSE ./
COPY build/licences build/
RUN build/licences

FROM scratch
ARG VERSION
ARG REVISION
LABEL org.opencontainers.image.title="dyk-archive" \
      org.opencontainers.image.description="Lands the Parsoid HTML of 25 Wikipedias' Did You Know archives in an Iceberg table" \
      org.opencontainers.image.version="${VERSION}" \
      org.opencontainers.image.revision="${REVISION}" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/dist/licenses /licenses
COPY --from=build /src/dist/dyk-archive /
# With this, the program refuses to write a table that would vanish with the container.
ENV DYK_IN_CONTAINER=true
USER 900:900
ENTRYPOINT ["/dyk-archive"]
CMD ["--help"]
