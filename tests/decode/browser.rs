//! Drives a headless Chromium through the DevTools protocol.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

const TIMEOUT: Duration = Duration::from_secs(120);
const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
                     --disable-background-networking --disable-component-update --remote-debugging-pipe";

pub struct Browser {
    process: Child,
    responses: BufReader<ChildStdout>,
    session_id: Option<Value>,
    request_count: u64,
    _profile_directory: TempDir,
}

impl Browser {
    /// `None` if there is no `chromium` on `PATH`, and `CHROMIUM` is not set.
    pub fn launch() -> Option<Browser> {
        let program = std::env::var_os("CHROMIUM").or_else(|| {
            let version = Command::new("chromium").arg("--version").output();
            version.ok().map(|_| "chromium".into())
        })?;
        let directory = tempfile::tempdir().unwrap();
        // Chromium reads requests from descriptor 3, and writes responses to descriptor 4.
        let mut command = Command::new("sh");
        command.args([
            "-c",
            r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#,
        ]);
        command.arg(program).args(FLAGS.split(' '));
        command.arg(format!("--user-data-dir={}", directory.path().display()));
        // Chromium's sandbox does not start as root.
        command.args((directory.path().metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
        let mut process = (command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()).unwrap();
        let mut browser = Browser {
            responses: BufReader::new(process.stdout.take().unwrap()),
            process,
            session_id: None,
            request_count: 0,
            _profile_directory: directory,
        };
        let target = browser.call_method("Target.createTarget", json!({"url": "about:blank"}));
        let parameters = json!({"targetId": target["targetId"], "flatten": true});
        let session = browser.call_method("Target.attachToTarget", parameters);
        browser.session_id = Some(session["sessionId"].clone());
        Some(browser)
    }

    /// Null if the method failed, as an evaluation does during a navigation.
    fn call_method(&mut self, method: &str, parameters: Value) -> Value {
        self.request_count += 1;
        let mut request = json!({"id": self.request_count, "method": method, "params": parameters});
        if let Some(session_id) = &self.session_id {
            request["sessionId"] = session_id.clone();
        }
        let requests = self.process.stdin.as_mut().unwrap();
        requests
            .write_all(format!("{request}\0").as_bytes())
            .unwrap();
        loop {
            let mut message = Vec::new();
            self.responses.read_until(0, &mut message).unwrap();
            assert_eq!(message.pop(), Some(0), "Chromium exited during {method}");
            let message: Value = serde_json::from_slice(&message).unwrap();
            if message["id"] == self.request_count {
                return message["result"].clone();
            }
        }
    }

    pub fn open_url(&mut self, url: &str) {
        self.call_method("Page.navigate", json!({"url": url}));
    }

    pub fn evaluate_script(&mut self, expression: &str) -> Value {
        let parameters = json!({"expression": expression, "returnByValue": true});
        self.call_method("Runtime.evaluate", parameters)["result"]["value"].clone()
    }

    #[track_caller]
    pub fn wait_for_text(&mut self, expected: &str) {
        let deadline = Instant::now() + TIMEOUT;
        loop {
            let text = self.evaluate_script("document.body.innerText");
            if text.as_str().is_some_and(|it| it.contains(expected)) {
                return;
            }
            assert!(Instant::now() < deadline, "no {expected:?} in {text}");
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    /// Presses each of the space-separated `keys`, such as `Tab Alt+t Shift+ArrowRight`.
    pub fn press_keys(&mut self, keys: &str) {
        for chord in keys.split(' ') {
            let (modifiers, key) = match chord.split_once('+') {
                Some(("Alt", key)) => (1, key),
                Some(("Shift", key)) => (8, key),
                _ => (0, chord),
            };
            let (key_code, text) = match key {
                "Tab" => (9, ""),
                "Enter" => (13, "\r"),
                _ => (0, ""),
            };
            self.dispatch_key(json!({
                "key": key, "modifiers": modifiers, "windowsVirtualKeyCode": key_code, "text": text,
            }));
        }
    }

    pub fn type_text(&mut self, text: &str) {
        for character in text.chars() {
            self.dispatch_key(json!({"key": character, "text": character}));
        }
    }

    fn dispatch_key(&mut self, mut event: Value) {
        for event_type in ["keyDown", "keyUp"] {
            event["type"] = event_type.into();
            self.call_method("Input.dispatchKeyEvent", event.clone());
        }
    }
}

impl Drop for Browser {
    /// Chromium exits when its pipe is closed, which `wait` does.
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}
