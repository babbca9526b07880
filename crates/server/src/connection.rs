//! Accepts connections, and closes those that send no request.

use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;

/// The maximum size of a request's line and headers.
const MAX_HEADER_BYTES: usize = 64 << 10;

/// Replaces `axum::serve`, which has no timeout for headers.
pub(crate) async fn accept_connections(
    mut listener: TcpListener,
    router: Router,
    read_timeout: Duration,
) {
    let mut http = http1::Builder::new();
    // The timeout starts when the connection opens, and again after each response.
    http.timer(TokioTimer::new())
        .header_read_timeout(read_timeout)
        .max_header_size(MAX_HEADER_BYTES);
    loop {
        // This `accept` retries after errors, such as a lack of file descriptors.
        let (stream, _) = Listener::accept(&mut listener).await;
        // Nagle's algorithm would delay a stream's small writes.
        let _ = stream.set_nodelay(true);
        let service = TowerToHyperService::new(router.clone());
        tokio::spawn(http.serve_connection(TokioIo::new(stream), service));
    }
}
