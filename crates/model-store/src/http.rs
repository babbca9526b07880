//! GET requests, and their retries after throttling, server errors and broken connections.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use crate::FetchError;

const READ_TIMEOUT: Duration = Duration::from_secs(300);
const MAX_RETRIES: u32 = 4;
/// A longer `Retry-After` is reported instead of waited for.
const MAX_RETRY_DELAY: Duration = Duration::from_secs(60);

/// Why one attempt at a transfer failed.
pub(crate) enum AttemptError {
    Permanent(FetchError),
    Transient {
        reason: String,
        /// The server's `Retry-After`.
        min_delay: Duration,
    },
    /// A resumed transfer advanced and then broke, so the retries are counted anew.
    Interrupted(String),
}

impl AttemptError {
    pub fn from_transient(reason: impl ToString) -> AttemptError {
        AttemptError::Transient {
            reason: reason.to_string(),
            min_delay: Duration::ZERO,
        }
    }
}

impl From<FetchError> for AttemptError {
    fn from(error: FetchError) -> AttemptError {
        AttemptError::Permanent(error)
    }
}

pub(crate) struct Client<'a> {
    agent: Agent,
    token: Option<&'a str>,
    retry_delay: Duration,
}

impl<'a> Client<'a> {
    /// `retry_delay` precedes the first retry, and doubles for each later one.
    pub fn new(token: Option<&'a str>, retry_delay: Duration) -> Client<'a> {
        #[allow(
            deprecated,
            reason = "it lacks only post-quantum key exchange, and builds quickly"
        )]
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
            .build();
        let agent = Agent::config_builder()
            .tls_config(tls)
            .user_agent(concat!("maskwright/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .redirect_auth_headers(ureq::config::RedirectAuthHeaders::SameHost)
            .timeout_connect(Some(Duration::from_secs(30)))
            .timeout_per_read(Some(READ_TIMEOUT))
            .build()
            .into();
        Client {
            agent,
            token,
            retry_delay,
        }
    }

    /// Repeats `attempt`, a transfer from `url`, while it fails transiently.
    pub fn run_with_retries<T>(
        &self,
        url: &str,
        mut attempt: impl FnMut() -> Result<T, AttemptError>,
    ) -> Result<T, FetchError> {
        let mut retry_count = 0;
        loop {
            let (reason, min_delay) = match attempt() {
                Ok(value) => return Ok(value),
                Err(AttemptError::Permanent(error)) => return Err(error),
                Err(AttemptError::Transient { reason, min_delay }) => (reason, min_delay),
                Err(AttemptError::Interrupted(reason)) => {
                    retry_count = 0;
                    (reason, Duration::ZERO)
                }
            };
            if min_delay > MAX_RETRY_DELAY {
                let seconds = min_delay.as_secs();
                return Err(FetchError::network(
                    url,
                    format!("{reason}, with a request to wait {seconds} seconds"),
                ));
            }
            if retry_count == MAX_RETRIES {
                return Err(FetchError::network(
                    url,
                    format!("{reason}, after {MAX_RETRIES} retries"),
                ));
            }
            thread::sleep(min_delay.max(self.retry_delay * (1 << retry_count)));
            retry_count += 1;
        }
    }

    /// Requests the bytes of `url` from `offset`. The response has a successful status.
    pub fn send_request(&self, url: &str, offset: u64) -> Result<Response<Body>, AttemptError> {
        let mut request = self.agent.get(url);
        if let Some(token) = self.token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        if offset > 0 {
            request = request.header("Range", format!("bytes={offset}-"));
        }
        let response = request
            .call()
            .map_err(|error| match is_broken_connection(&error) {
                true => AttemptError::from_transient(error),
                false => FetchError::network(url, error).into(),
            })?;
        match response.status().as_u16() {
            200..300 => Ok(response),
            status @ (401 | 403 | 404) => Err(FetchError::Refused {
                url: url.to_owned(),
                status,
            }
            .into()),
            status @ (408 | 429 | 500..600) => {
                let seconds = get_header(&response, "Retry-After").and_then(|it| it.parse().ok());
                Err(AttemptError::Transient {
                    reason: format!("status {status}"),
                    min_delay: Duration::from_secs(seconds.unwrap_or(0)),
                })
            }
            status => Err(FetchError::network(url, format!("status {status}")).into()),
        }
    }
}

pub(crate) fn get_header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// An unreachable host is not retried, so that a machine without a network fails at once.
fn is_broken_connection(error: &ureq::Error) -> bool {
    use std::io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    matches!(error, ureq::Error::Io(error)
        if [BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof].contains(&error.kind()))
}
