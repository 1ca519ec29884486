FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked

FROM debian:bookworm-slim
# The certificates are for models and remote agents, and Python for the scripts of skills.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates python3 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home errandry \
    && install --directory --owner errandry --mode 700 /data
COPY --from=build /source/target/release/errandry /usr/local/bin/
USER errandry
ENV ERRANDRY_DATA=/data
VOLUME /data
EXPOSE 7420
ENTRYPOINT ["errandry"]
# It refuses to listen beyond loopback until it is given a certificate or --insecure-http.
CMD ["serve", "--listen", "0.0.0.0:7420"]
