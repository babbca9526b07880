//! The server's configuration and its defaults.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use maskwright_extract::Settings;

/// The server's configuration. Construct it with `..Default::default()`.
#[derive(Clone)]
pub struct Config {
    /// Port 0 selects a free port. An address other than loopback needs `api_key`.
    pub address: SocketAddr,
    /// The key that requests must send as `Authorization: Bearer`.
    pub api_key: Option<String>,
    /// The model's name in responses.
    pub model_name: String,
    /// The maximum duration of a request, including its time in the queue.
    pub timeout: Duration,
    /// The maximum time for a request's headers to arrive, including idle time, and again for its body.
    pub read_timeout: Duration,
    /// The maximum number of queued and running requests.
    pub queue: usize,
    pub max_body_bytes: usize,
    /// The defaults that a request may override. `today` and the seed are set for each request.
    pub settings: Settings,
}

impl Config {
    pub const PORT: u16 = 8080;
    pub const TIMEOUT: Duration = Duration::from_secs(300);
    pub const READ_TIMEOUT: Duration = Duration::from_secs(30);
    pub const QUEUE: usize = 128;
    pub const MAX_BODY_BYTES: usize = 2 << 20;
}

impl Default for Config {
    fn default() -> Config {
        Config {
            address: (Ipv4Addr::LOCALHOST, Config::PORT).into(),
            api_key: None,
            model_name: "model".into(),
            timeout: Config::TIMEOUT,
            read_timeout: Config::READ_TIMEOUT,
            queue: Config::QUEUE,
            max_body_bytes: Config::MAX_BODY_BYTES,
            settings: Settings::default(),
        }
    }
}
