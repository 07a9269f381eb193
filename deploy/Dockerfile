# This has not been built. From the root of the checkout: docker build -f deploy/Dockerfile -t stealthscan .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY host host
COPY internal internal
COPY wasm wasm
RUN CGO_ENABLED=0 go build -trimpath -o /stealthscan ./cmd/stealthscan

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /stealthscan /stealthscan
USER 65532:65532
ENTRYPOINT ["/stealthscan"]
