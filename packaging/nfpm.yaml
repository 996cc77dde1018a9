# The Debian package. build.sh sets the variables.
name: redstart
version: ${VERSION}
arch: ${ARCH}
section: database
maintainer: The Redstart authors
homepage: https://github.com/redstartdb/redstart
license: Apache-2.0
description: |
  Redis-compatible data-structure server
  Includes the redstart server and the redstart-cli client.
depends: [passwd, init-system-helpers]
contents:
  - {src: "${STAGE}/redstart", dst: /usr/bin/redstart, expand: true}
  - {src: "${STAGE}/redstart-cli", dst: /usr/bin/redstart-cli, expand: true}
  - {src: packaging/redstart.service, dst: /usr/lib/systemd/system/redstart.service}
  - {src: packaging/redstart.conf, dst: /etc/redstart/redstart.conf, type: config|noreplace}
  - {src: LICENSE, dst: /usr/share/doc/redstart/copyright}
umask: 0o022
scripts:
  postinstall: packaging/deb/postinst
  preremove: packaging/deb/prerm
  postremove: packaging/deb/postrm
