# UNTESTED: this image has not been built or run yet.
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
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /out/ ./cmd/redstart ./cmd/redstart-cli && mkdir /data

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/ /usr/local/bin/
COPY --from=build --chown=65532:65532 /data /data
VOLUME /data
EXPOSE 6379
ENTRYPOINT ["redstart", "--bind", "0.0.0.0", "--dir", "/data"]
