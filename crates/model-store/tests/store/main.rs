//! Tests of the public interface, on files and servers that each test creates.

mod convert;
mod download;
mod fixtures;
#[cfg(unix)]
mod hub_cache;
mod mock_hub;
mod ollama;
mod selection;
