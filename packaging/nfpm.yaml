# The Debian package. build.sh sets the variables.
name: redstart
version: ${VERSION}
arch: ${ARCH}
section: database
priority: optional
maintainer: ${MAINTAINER}
homepage: https://github.com/redstartdb/redstart
license: Apache-2.0
description: |
  Redis-compatible data-structure server
  Redstart keeps strings, hashes, lists, sets, streams, JSON, time series and
  vectors in memory, with search indexes and a journal on disk. It serves the
  clients of Redis and Valkey.
  This package has the server and its command-line client.
depends: [passwd, "init-system-helpers (>= 1.54)"]
contents:
  - {src: "${STAGE}/redstart", dst: /usr/bin/redstart, expand: true}
  - {src: "${STAGE}/redstart-cli", dst: /usr/bin/redstart-cli, expand: true}
  - {src: packaging/redstart.service, dst: /usr/lib/systemd/system/redstart.service}
  - {src: packaging/redstart.conf, dst: /etc/redstart/redstart.conf, type: config|noreplace}
  - {src: packaging/deb/copyright, dst: /usr/share/doc/redstart/copyright}
  - {src: "${STAGE}/changelog.gz", dst: /usr/share/doc/redstart/changelog.gz, expand: true}
  - {src: "${STAGE}/redstart.1.gz", dst: /usr/share/man/man1/redstart.1.gz, expand: true}
  - {src: "${STAGE}/redstart-cli.1.gz", dst: /usr/share/man/man1/redstart-cli.1.gz, expand: true}
  - {src: packaging/deb/lintian-overrides, dst: /usr/share/lintian/overrides/redstart}
umask: 0o022
scripts:
  postinstall: packaging/deb/postinst
  preremove: packaging/deb/prerm
  postremove: packaging/deb/postrm
