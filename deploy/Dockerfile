# Build from the root of the repository: docker build -f deploy/Dockerfile -t loadcast .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make build BINARY=/loadcast && mkdir /empty

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /loadcast /loadcast
# The file commands may spill to the temporary folder.
COPY --from=build --chown=65532:65532 /empty /tmp
USER 65532:65532
WORKDIR /tmp
EXPOSE 9740
ENTRYPOINT ["/loadcast"]
CMD ["run"]
