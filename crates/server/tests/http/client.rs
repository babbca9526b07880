//! A bare HTTP client, which can also send what real ones refuse to.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use serde_json::Value;

#[derive(Clone, Copy)]
pub struct Client(pub SocketAddr);

pub const CHAT_ROUTE: &str = "POST /v1/chat/completions";
pub const LOCAL_HOST_HEADER: &str = "Host: localhost\r\n";

impl Client {
    /// HTTP/1.0, so that the body is not chunked and ends with the connection.
    pub fn open(self, route: &str, headers: &str, length: usize, body: &str) -> TcpStream {
        let mut stream = TcpStream::connect(self.0).unwrap();
        stream
            .set_read_timeout(Some(Duration::from_secs(300)))
            .unwrap();
        let request =
            format!("{route} HTTP/1.0\r\n{headers}Content-Length: {length}\r\n\r\n{body}");
        stream.write_all(request.as_bytes()).unwrap();
        stream
    }

    pub fn send(self, route: &str, headers: &str, body: &str) -> (u16, String) {
        read_response(self.open(route, headers, body.len(), body))
    }

    pub fn get(self, path: &str) -> Value {
        serde_json::from_str(&self.send(&format!("GET {path}"), LOCAL_HOST_HEADER, "").1).unwrap()
    }

    pub fn post_chat(self, request: &Value) -> (u16, Value) {
        let (status, body) = self.send(CHAT_ROUTE, LOCAL_HOST_HEADER, &request.to_string());
        (status, serde_json::from_str(&body).unwrap())
    }

    /// The one choice of a request that must succeed.
    pub fn get_choice(self, request: &Value) -> Value {
        let (status, body) = self.post_chat(request);
        assert_eq!(status, 200, "{body}");
        body["choices"][0].clone()
    }

    /// The stream's events. `[DONE]` is null.
    pub fn post_stream(self, request: &Value) -> Vec<Value> {
        let mut request = request.clone();
        request["stream"] = true.into();
        let (status, body) = self.send(CHAT_ROUTE, LOCAL_HOST_HEADER, &request.to_string());
        assert_eq!(status, 200, "{body}");
        let data = body
            .split_terminator("\n\n")
            .map(|event| event.strip_prefix("data: ").unwrap());
        data.map(|data| {
            if data == "[DONE]" {
                Value::Null
            } else {
                serde_json::from_str(data).unwrap()
            }
        })
        .collect()
    }

    /// Waits until the server holds this many requests.
    pub fn wait_for_request_count(self, count: usize) {
        let reached = (0..6_000).any(|_| {
            std::thread::sleep(Duration::from_millis(5));
            self.get("/health")["requests"] == count
        });
        assert!(reached, "the server never held {count} requests");
    }
}

/// The status and the body.
pub fn read_response(mut stream: TcpStream) -> (u16, String) {
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    let (head, body) = response.split_once("\r\n\r\n").unwrap();
    (
        head.split(' ').nth(1).unwrap().parse().unwrap(),
        body.into(),
    )
}
