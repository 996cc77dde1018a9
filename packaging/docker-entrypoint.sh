#!/bin/sh
# The image's entry point. The arguments are the server's, with or without its name before them,
# or else another program and its arguments, such as redis-cli or sh -c.
set -eu

server=redstart
case ${1-} in
redstart | redis-server | valkey-server | */redstart | */redis-server | */valkey-server)
	server=${1##*/}
	shift
	;;
'' | -* | *.conf | check | journal | rewind | recover-group) ;;
*)
	if program=$(command -v "$1") && [ -x "$program" ]; then
		exec "$@"
	fi
	;;
esac

case ${1-} in
check | journal | rewind | recover-group | -v | --version | -h | --help) exec "$server" "$@" ;;
esac
# The container ends with this process, whatever a configuration file asks for.
exec "$server" "$@" --daemonize no
