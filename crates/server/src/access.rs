//! Access control: the API key, and the rejection of requests from browsers.

use std::net::IpAddr;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};

use crate::error::ApiError;

/// Rejects requests from web pages. A browser sets `Origin` or `Sec-Fetch-Site` on each, except on
/// same-origin reads; after DNS rebinding those have a `Host` that is not a loopback name.
pub(crate) fn reject_browser_requests(headers: &HeaderMap, has_key: bool) -> Result<(), ApiError> {
    let reject = |message| Err(ApiError::new(StatusCode::FORBIDDEN, "forbidden", message));
    if headers.contains_key(header::ORIGIN)
        || headers
            .get("sec-fetch-site")
            .is_some_and(|site| site != "none")
    {
        return reject("web pages may not call this server");
    }
    let host = headers
        .get(header::HOST)
        .and_then(|host| Authority::try_from(host.as_bytes()).ok());
    if !has_key && !host.is_some_and(|host| is_loopback(host.host())) {
        return reject(
            "without --api-key, the Host header must be localhost or a loopback address",
        );
    }
    Ok(())
}

fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.is_loopback())
}

pub(crate) fn check_api_key(headers: &HeaderMap, key: &str) -> Result<(), ApiError> {
    let credentials = headers
        .get(header::AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.split_once(' '));
    // Digests are compared, to prevent a timing attack on the key.
    let digest = maskwright_extract::digest;
    match credentials {
        Some((scheme, sent))
            if scheme.eq_ignore_ascii_case("bearer") && digest(sent.trim()) == digest(key) =>
        {
            Ok(())
        }
        _ => Err(ApiError::new(
            StatusCode::UNAUTHORIZED,
            "invalid_api_key",
            "send the server's key as `Authorization: Bearer KEY`",
        )),
    }
}
