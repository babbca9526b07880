//! `decode serve`: an OpenAI-compatible endpoint.

use std::net::{IpAddr, Ipv4Addr};
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use maskwright_extract::Engine;
use maskwright_server::{Config, Server};

use crate::flags::{ModelFlag, ServerSettingFlags, load_model, report_time_zone};
use crate::status::Status;

const API_KEY_VARIABLE: &str = "MASKWRIGHT_API_KEY";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelFlag,
    /// The address to listen on; any but loopback needs --api-key
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1", value_parser = parse_host)]
    host: IpAddr,
    /// The port to listen on; 0 selects a free port
    #[arg(long, value_name = "N", default_value_t = Config::PORT)]
    port: u16,
    /// The key that requests must send [default: $MASKWRIGHT_API_KEY]
    #[arg(long, value_name = "KEY")]
    api_key: Option<String>,
    /// The maximum time for a request, including its time in the queue
    #[arg(long, value_name = "SECONDS", default_value_t = NonZeroU64::new(Config::TIMEOUT.as_secs()).unwrap())]
    timeout: NonZeroU64,
    /// The maximum time for a request's headers to arrive, including idle time, and again for its body
    #[arg(long, value_name = "SECONDS", default_value_t = NonZeroU64::new(Config::READ_TIMEOUT.as_secs()).unwrap())]
    read_timeout: NonZeroU64,
    /// The maximum number of queued and running requests
    #[arg(long, value_name = "N", default_value_t = NonZeroUsize::new(Config::QUEUE).unwrap())]
    queue: NonZeroUsize,
    /// The maximum size of a request's body
    #[arg(long, value_name = "BYTES", default_value_t = NonZeroUsize::new(Config::MAX_BODY_BYTES).unwrap())]
    max_body: NonZeroUsize,
    #[command(flatten)]
    settings: ServerSettingFlags,
}

fn parse_host(host: &str) -> Result<IpAddr> {
    Ok(if host == "localhost" {
        Ipv4Addr::LOCALHOST.into()
    } else {
        host.parse()?
    })
}

pub fn run(args: Args) -> Result<Status> {
    let (name, settings) = (&args.model.get_name(), args.settings.values);
    // Responses must not reveal the model file's directory.
    let file = Path::new(name)
        .file_stem()
        .filter(|_| Path::new(name).is_file());
    let server = Server::bind(Config {
        address: (args.host, args.port).into(),
        api_key: args
            .api_key
            .or_else(|| std::env::var(API_KEY_VARIABLE).ok()),
        model_name: file.map_or(name.into(), |stem| stem.to_string_lossy().into()),
        timeout: Duration::from_secs(args.timeout.get()),
        read_timeout: Duration::from_secs(args.read_timeout.get()),
        queue: args.queue.get(),
        max_body_bytes: args.max_body.get(),
        settings: settings.clone(),
    })?;
    let model = load_model(&args.model.resolve()?, &settings)?;
    ensure!(
        settings.think == 0 || model.can_think(),
        "{name} is not a thinking model; leave out --think"
    );
    let engine = Engine::new(&model, settings.get_scheduler_options())?;
    if settings.time_zone.is_none() {
        report_time_zone(&settings);
    }
    notice!("Listening on http://{}/v1", server.address());
    server.run(engine)?;
    Ok(Status::Accepted)
}
