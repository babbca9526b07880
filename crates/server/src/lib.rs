//! An OpenAI-compatible endpoint over the extraction engine.
//!
//! One thread drives the [`Engine`], so concurrent requests share its batches. Another serves HTTP.
//! A request is authorized (`access`), parsed and compiled (`chat`) and submitted (`worker`), and
//! its events are serialized in OpenAI's format (`response`).

mod access;
mod cache;
mod chat;
mod config;
mod connection;
mod envelope;
mod error;
mod logprobs;
mod response;
mod routes;
mod worker;

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use maskwright_extract::Engine;
use tokio::sync::{Semaphore, oneshot};

pub use config::Config;

/// Why the server did not start, or stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ServeError {
    #[error("other machines could reach {0}, so it needs an API key; pass --api-key")]
    MissingApiKey(SocketAddr),
    #[error("an API key is one or more ASCII characters, without spaces")]
    InvalidApiKey,
    #[error("cannot listen on {0}: {1}")]
    Bind(SocketAddr, io::Error),
    #[error("the engine stopped")]
    EngineStopped,
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// A bound socket. Binding comes first, so that a port in use is detected before a model is loaded.
pub struct Server {
    listener: TcpListener,
    config: Config,
}

impl Server {
    pub fn bind(mut config: Config) -> Result<Server, ServeError> {
        match &config.api_key {
            None if !config.address.ip().is_loopback() => {
                return Err(ServeError::MissingApiKey(config.address));
            }
            Some(key) if key.is_empty() || !key.bytes().all(|byte| byte.is_ascii_graphic()) => {
                return Err(ServeError::InvalidApiKey);
            }
            _ => {}
        }
        let listener = TcpListener::bind(config.address)
            .map_err(|error| ServeError::Bind(config.address, error))?;
        listener.set_nonblocking(true)?;
        config.address = listener.local_addr()?;
        config.timeout = config.timeout.min(MAX_TIMEOUT);
        config.read_timeout = config.read_timeout.min(MAX_TIMEOUT);
        config.queue = config.queue.min(Semaphore::MAX_PERMITS);
        Ok(Server { listener, config })
    }

    pub fn address(&self) -> SocketAddr {
        self.config.address
    }

    /// Serves until the process ends, with the calling thread on HTTP.
    pub fn run(self, engine: Engine) -> Result<(), ServeError> {
        let (submissions, receiver) = mpsc::channel();
        let state = Arc::new(routes::ServerState {
            schemas: cache::SchemaCache::new(engine.model().vocabulary().clone()),
            model: engine.model().clone(),
            queue_permits: Arc::new(Semaphore::new(self.config.queue)),
            start_time: response::get_unix_time(),
            submissions,
            config: self.config,
        });
        let (stop_guard, stopped) = oneshot::channel::<()>();
        thread::Builder::new()
            .name("engine".into())
            .stack_size(STACK_BYTES)
            .spawn(move || {
                let _stop_guard = stop_guard;
                worker::run(engine, &receiver);
            })?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(COMPILER_THREAD_COUNT)
            .thread_stack_size(STACK_BYTES)
            .build()?;
        runtime.block_on(async {
            let listener = tokio::net::TcpListener::from_std(self.listener)?;
            let read_timeout = state.config.read_timeout;
            let router = routes::create_router(state);
            tokio::spawn(connection::accept_connections(
                listener,
                router,
                read_timeout,
            ));
            let _ = stopped.await;
            Err(ServeError::EngineStopped)
        })
    }
}

/// Longer timeouts are clamped to this, so that a deadline cannot overflow.
const MAX_TIMEOUT: Duration = Duration::from_secs(1 << 30);
/// Threads that parse requests and compile their schemas.
const COMPILER_THREAD_COUNT: usize = 4;
/// Allows the same nesting depth of requests and completions as the program's main thread.
const STACK_BYTES: usize = 16 << 20;
