# From the repository's root: docker build -f cmd/tickstorm/Dockerfile -t tickstorm .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /tickstorm ./cmd/tickstorm

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /tickstorm /usr/local/bin/tickstorm
USER 65532:65532
WORKDIR /tmp
ENTRYPOINT ["tickstorm"]
