# syntax = docker-registry.wikimedia.org/repos/releng/blubber/buildkit:v1.8.0
# The Dockerfile's image, for Wikimedia's pipeline.
version: v4

variants:
  toolchain:
    base: docker-registry.wikimedia.org/bookworm
    lives:
      in: /srv/dyk-archive
    apt:
      packages:
        # build/packages.txt
        - ca-certificates
        - dpkg-dev
        - gcc
        - libc6-dev
        - make
        # Debian's newer Rust: the registry's own Rust image is too old.
        - cargo-web
        - rustc-web
        # The CA of the internal gateway
        - wmf-certificates

  build:
    includes: [toolchain]
    builders:
      - custom:
          requirements: [build/kerberos-source, build/static-kerberos]
          command: [build/static-kerberos]
      - custom:
          requirements: [build/static-binary, Cargo.toml, Cargo.lock, build.rs, src/]
          command: [build/static-binary]
      - custom:
          requirements: [build/licences, LICENSE]
          command: [build/licences]

  test:
    includes: [toolchain]
    apt:
      packages: [python3-venv]
    copies: [local]
    runs:
      insecurely: true  # the tests build, so they run as the owner of the files
    entrypoint: [make, test]

  # With no base, this is scratch. Blubber then sets neither a user nor a variable, so the DAG does.
  production:
    copies:
      - {from: build, source: /srv/dyk-archive/dist/dyk-archive, destination: /dyk-archive}
      - {from: build, source: /etc/ssl/certs/ca-certificates.crt, destination: /etc/ssl/certs/ca-certificates.crt}
      - {from: build, source: /etc/ssl/certs/wmf-ca-certificates.crt, destination: /etc/ssl/certs/wmf-ca-certificates.crt}
      - {from: build, source: /srv/dyk-archive/dist/licenses, destination: /licenses}
    entrypoint: [/dyk-archive]
