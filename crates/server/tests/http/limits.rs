use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use maskwright_server::{Config, ServeError, Server};
use serde_json::json;

use crate::client::{CHAT_ROUTE, LOCAL_HOST_HEADER, read_response};
use crate::{create_format, create_lenient_config, create_request, start_server};

#[test]
fn a_non_loopback_address_requires_an_api_key() {
    let open = Config {
        address: ([0, 0, 0, 0], 0).into(),
        ..Config::default()
    };
    assert!(matches!(
        Server::bind(open.clone()),
        Err(ServeError::MissingApiKey(_))
    ));
    assert!(matches!(
        Server::bind(Config {
            api_key: Some(String::new()),
            ..open
        }),
        Err(ServeError::InvalidApiKey)
    ));
}

#[test]
fn every_route_but_health_requires_the_api_key() {
    let client = start_server(Config {
        api_key: Some("sesame".into()),
        ..Config::default()
    });
    let status = |route, key: &str| {
        client
            .send(
                route,
                &format!("Host: box.test\r\nAuthorization: {key}\r\n"),
                "",
            )
            .0
    };
    assert_eq!(status("GET /v1/models", "Bearer sesame"), 200);
    assert_eq!(status("GET /v1/models", "Bearer sesam"), 401);
    assert_eq!(status(CHAT_ROUTE, ""), 401);
    assert_eq!(status("GET /health", ""), 200);
}

#[test]
fn a_web_page_is_refused() {
    let client = start_server(Config::default());
    for (headers, status) in [
        ("Host: localhost\r\nOrigin: https://page.test\r\n", 403),
        ("Host: localhost\r\nSec-Fetch-Site: cross-site\r\n", 403),
        ("Host: page.test:8080\r\n", 403),
        ("Host: 127.0.0.1.page.test\r\n", 403),
        ("Host: [::1]:8080\r\nSec-Fetch-Site: none\r\n", 200),
    ] {
        assert_eq!(
            client.send("GET /v1/models", headers, "").0,
            status,
            "{headers}"
        );
    }
}

#[test]
fn the_request_and_the_queue_are_bounded() {
    let client = start_server(Config {
        queue: 1,
        max_body_bytes: 500,
        ..Config::default()
    });
    assert_eq!(
        client
            .send(CHAT_ROUTE, LOCAL_HOST_HEADER, &" ".repeat(501))
            .0,
        413
    );
    let headers = format!("{LOCAL_HOST_HEADER}X: {}\r\n", "a".repeat(64 << 10));
    let mut status = [0; 12];
    let mut refused = client.open("GET /health", &headers, 0, "");
    refused.read_exact(&mut status).unwrap();
    assert!(status.ends_with(b" 431"));
    let unfinished = client.open(CHAT_ROUTE, LOCAL_HOST_HEADER, 100, "{");
    client.wait_for_request_count(1);
    let request = create_request(json!({"max_tokens": 1}));
    assert_eq!(client.post_chat(&request).0, 429);
    drop(unfinished);
    client.wait_for_request_count(0);
    assert_eq!(client.post_chat(&request).0, 200);
}

/// A request that the mask keeps going until the context is full.
fn create_endless_request(stream: bool) -> String {
    create_request(json!({"stream": stream, "response_format": create_format(json!({"type": "string", "minLength": 1_000_000}))})).to_string()
}

#[test]
fn a_request_times_out() {
    let client = start_server(Config {
        timeout: Duration::from_millis(20),
        ..create_lenient_config()
    });
    assert_eq!(
        read_response(client.open(CHAT_ROUTE, LOCAL_HOST_HEADER, 100, "{")).0,
        504
    );
    assert_eq!(
        client
            .send(
                CHAT_ROUTE,
                LOCAL_HOST_HEADER,
                &create_endless_request(false)
            )
            .0,
        504
    );
    client.wait_for_request_count(0);
}

#[test]
fn an_idle_or_slow_connection_is_closed() {
    let client = start_server(Config {
        read_timeout: Duration::from_millis(500),
        ..Config::default()
    });
    let connect = |sent: &str| {
        let mut stream = TcpStream::connect(client.0).unwrap();
        let timeout = Duration::from_secs(20);
        stream.set_read_timeout(Some(timeout)).unwrap();
        stream.write_all(sent.as_bytes()).unwrap();
        stream
    };
    let head = format!("GET /health HTTP/1.1\r\n{LOCAL_HOST_HEADER}");
    let mut silent = connect("");
    let kept_alive = connect(&format!("{head}\r\n"));
    let slow_body = client.open(CHAT_ROUTE, LOCAL_HOST_HEADER, 100, "{");
    let mut slow_head = connect(&head);
    let error = (0..2_000).find_map(|_| {
        std::thread::sleep(Duration::from_millis(10));
        slow_head.write_all(b"x").err()
    });
    assert!(matches!(
        error.expect("the connection is closed").kind(),
        ErrorKind::BrokenPipe | ErrorKind::ConnectionReset | ErrorKind::ConnectionAborted
    ));
    assert_eq!(silent.read(&mut [0]).unwrap(), 0);
    // `read_response` reads until the server closes.
    assert_eq!(read_response(kept_alive).0, 200);
    assert_eq!(read_response(slow_body).0, 408);
    client.wait_for_request_count(0);
}

#[test]
fn a_disconnected_client_releases_its_permit() {
    let client = start_server(Config {
        queue: 1,
        ..create_lenient_config()
    });
    let request = create_endless_request(true);
    let mut stream = client.open(CHAT_ROUTE, LOCAL_HOST_HEADER, request.len(), &request);
    stream.read_exact(&mut [0; 16]).unwrap();
    drop(stream);
    client.wait_for_request_count(0);
    assert_eq!(
        client
            .post_chat(&create_request(json!({"max_tokens": 1})))
            .0,
        200
    );
}
