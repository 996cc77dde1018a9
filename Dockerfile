# UNTESTED: this image has not been built or run yet. Its entry point has tests of its own.
#
#   docker build -t redstart .
#   docker run -p 127.0.0.1:6379:6379 -v redstart:/data redstart --requirepass a-long-random-password
#
# Protected mode stays on, so clients outside the container need that password.
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /out/ ./cmd/redstart ./cmd/redstart-cli

# Compose files and charts often start the server, and check its health, through sh -c.
FROM alpine:3.22
COPY --from=build /out/ /usr/local/bin/
COPY packaging/docker-entrypoint.sh /usr/local/bin/
RUN for name in redis valkey; do \
		ln -s redstart /usr/local/bin/$name-server && ln -s redstart-cli /usr/local/bin/$name-cli; \
	done && mkdir /data && chown 65532:65532 /data
USER 65532:65532
WORKDIR /data
VOLUME /data
EXPOSE 6379
ENV REDSTART_DEFAULT_BIND=0.0.0.0
ENTRYPOINT ["docker-entrypoint.sh"]
