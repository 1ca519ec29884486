//! Accepting connections, and ending them well.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use errandry_hub::Hub;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

/// Further connections wait in the listener's queue.
const CONNECTIONS: u32 = 20_000;
const HANDSHAKE: Duration = Duration::from_secs(10);
/// How long a connection may go without a request. It outlasts clients' pools, so that they close first.
const IDLE: Duration = Duration::from_secs(120);
/// How long the rest of a refused request is read. Closing on it at once would reset the connection, and a client that
/// is still sending would never see the refusal.
const LINGER: Duration = Duration::from_secs(5);
/// How long requests have to finish when the hub stops.
const DRAIN: Duration = Duration::from_secs(2);

/// Serves until the hub is stopping, and then until its requests have finished or had their time.
pub(crate) async fn accept(listener: TcpListener, tls: Option<TlsAcceptor>, router: Router, hub: &Hub) {
    let places = Arc::new(Semaphore::new(CONNECTIONS as usize));
    let accepting = async {
        while let Ok(place) = Arc::clone(&places).acquire_owned().await {
            match listener.accept().await {
                Ok((stream, _)) => {
                    let connection = connection(stream, tls.clone(), router.clone(), hub.clone());
                    tokio::spawn(async move { (connection.await, place) });
                }
                Err(error) => {
                    tracing::warn!("cannot accept a connection: {error}");
                    // The cause is most often a lack of file descriptors, which takes time to pass.
                    sleep(Duration::from_millis(250)).await;
                }
            }
        }
    };
    tokio::select! {
        () = accepting => {}
        () = hub.stopping() => {}
    }
    drop(listener);
    let _ = timeout(DRAIN, places.acquire_many(CONNECTIONS)).await;
}

async fn connection(stream: TcpStream, tls: Option<TlsAcceptor>, router: Router, hub: Hub) {
    let _ = stream.set_nodelay(true);
    match tls {
        None => speak_http(stream, router, &hub).await,
        Some(tls) => {
            // Boxed, so that a plain connection does not carry room for a TLS session.
            let secure = Box::pin(async {
                if let Ok(Ok(stream)) = timeout(HANDSHAKE, tls.accept(stream)).await {
                    speak_http(stream, router, &hub).await;
                }
            });
            secure.await;
        }
    }
}

/// An error here is a client that went away or does not speak HTTP, which is nothing for the hub to act on.
async fn speak_http(mut stream: impl AsyncRead + AsyncWrite + Unpin, router: Router, hub: &Hub) {
    {
        let mut builder = http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(IDLE);
        let mut connection =
            pin!(builder.serve_connection(TokioIo::new(&mut stream), TowerToHyperService::new(router)));
        tokio::select! {
            _ = connection.as_mut() => {}
            () = hub.stopping() => {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
                return;
            }
        }
    }
    let _ = timeout(LINGER, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
}
