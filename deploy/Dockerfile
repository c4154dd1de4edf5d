# From the top of the checkout: docker build -f deploy/Dockerfile -t toolspan .
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /out/usr/local/bin/toolspan ./cmd/toolspan \
    && mkdir /out/data /out/provisioning

# The embedded ClickHouse needs glibc.
FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/usr/local/bin/toolspan /usr/local/bin/
COPY --from=build --chown=65532 /out/data /data
COPY --from=build --chown=65532 /out/provisioning /provisioning
COPY deploy/team.yaml /etc/toolspan/
USER 65532
ENV HOME=/data TOOLSPAN_DATA_DIR=/data
VOLUME /data
EXPOSE 4317 4318 8030 8031
ENTRYPOINT ["toolspan"]
CMD ["serve", "--shared", "--config=/etc/toolspan/team.yaml", "--tls-cert=/run/secrets/tls_cert", "--tls-key=/run/secrets/tls_key"]
