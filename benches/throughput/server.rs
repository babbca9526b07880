//! Starts `llama-server` on loopback, and keeps each of its slots busy.

use std::fmt;
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::str::FromStr;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use maskwright_llama::{Message, Role};
use serde_json::{Value, json};

use crate::workload::Run;

pub const MAX_TOKENS: usize = 192;
/// The server's own default for `--ubatch-size`.
const DEFAULT_BATCH_TOKENS: usize = 512;

#[derive(Clone)]
pub struct Setting {
    slots: usize,
    flash_attention: String,
    is_unified: bool,
    batch_tokens: usize,
}

impl FromStr for Setting {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Setting> {
        match text.split(':').collect::<Vec<_>>()[..] {
            [slots, attention @ ("on" | "off"), ref rest @ ..] => {
                let after_unified = rest.strip_prefix(&["unified"]);
                Ok(Setting {
                    slots: slots.parse()?,
                    flash_attention: attention.to_owned(),
                    is_unified: after_unified.is_some(),
                    batch_tokens: match after_unified.unwrap_or(rest) {
                        [] => DEFAULT_BATCH_TOKENS,
                        tokens => tokens.join(":").parse()?,
                    },
                })
            }
            _ => bail!("expected a setting such as 16:off, 16:on:unified or 64:on:2048"),
        }
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cache = if self.is_unified { ", unified" } else { "" };
        write!(
            f,
            "slots {}, flash {}{cache}, batch {}",
            self.slots, self.flash_attention, self.batch_tokens
        )
    }
}

pub struct Server {
    process: Child,
    address: String,
    slots: usize,
    max_tokens: usize,
    agent: ureq::Agent,
}

impl Server {
    pub fn start(
        program: &Path,
        gguf: &Path,
        threads: usize,
        setting: &Setting,
        longest_prompt: usize,
        max_tokens: usize,
    ) -> Result<Server> {
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let context = setting.slots * (longest_prompt + max_tokens).next_multiple_of(256);
        let options = format!(
            "--host 127.0.0.1 --port {port} --threads {threads} --parallel {} --ctx-size {context} --flash-attn {} \
             --ubatch-size {} --batch-size {} --cache-ram 0 {}",
            setting.slots,
            setting.flash_attention,
            setting.batch_tokens,
            setting.batch_tokens.max(2048),
            if setting.is_unified {
                "--kv-unified"
            } else {
                "--no-kv-unified"
            },
        );
        let mut command = Command::new(program);
        command
            .arg("--model")
            .arg(gguf)
            .args(options.split(' '))
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        // The server waits between threads as it does by default.
        command.env_remove("GOMP_SPINCOUNT");
        let mut server = Server {
            process: command
                .spawn()
                .with_context(|| program.display().to_string())?,
            address: format!("http://127.0.0.1:{port}"),
            slots: setting.slots,
            max_tokens,
            agent: ureq::Agent::config_builder()
                .proxy(None)
                .max_idle_connections(0)
                .build()
                .into(),
        };
        while server
            .agent
            .get(format!("{}/health", server.address))
            .call()
            .is_err()
        {
            ensure!(
                server.process.try_wait()?.is_none(),
                "the server ended; run it with: {options}"
            );
            std::thread::sleep(Duration::from_millis(50));
        }
        Ok(server)
    }

    /// Has every slot evaluate the shared prefix, so that the timed run does not pay for it.
    pub fn warm_up(&self, chat: &[Message]) -> Result<()> {
        (0..self.slots).try_for_each(|slot| {
            self.post(chat, json!({"id_slot": slot, "max_tokens": 1}))
                .map(drop)
        })
    }

    pub fn extract(
        &self,
        chats: impl Iterator<Item = Vec<Message>> + Send,
        schema: &Value,
    ) -> Result<Run> {
        let format =
            json!({"type": "json_schema", "json_schema": {"name": "record", "schema": schema}});
        let chats = Mutex::new(chats.fuse().enumerate());
        let client = |slot: usize| -> Result<Vec<(usize, Value)>> {
            let request =
                json!({"id_slot": slot, "max_tokens": self.max_tokens, "response_format": format});
            std::iter::from_fn(|| chats.lock().ok()?.next())
                .map(|(index, chat)| Ok((index, self.post(&chat, request.clone())?)))
                .collect()
        };
        let start = Instant::now();
        let responses = std::thread::scope(|scope| {
            let clients: Vec<_> = (0..self.slots)
                .map(|slot| scope.spawn(move || client(slot)))
                .collect();
            clients
                .into_iter()
                .map(|client| client.join().expect("a client panicked"))
                .collect::<Result<Vec<_>>>()
        })?;
        let (elapsed, responses) = (start.elapsed(), responses.concat());
        let mut run = Run {
            answers: vec![(Value::Null, true); responses.len()],
            evaluated_tokens: 0,
            elapsed,
        };
        for (index, response) in responses {
            let text = response["choices"][0]["message"]["content"]
                .as_str()
                .unwrap_or_default();
            run.answers[index].0 = serde_json::from_str(text).unwrap_or_default();
            let count = |name| response["timings"][name].as_u64().unwrap_or(0);
            // The last token that it predicts is never evaluated.
            run.evaluated_tokens += (count("prompt_n") + count("predicted_n")).saturating_sub(1);
        }
        Ok(run)
    }

    fn post(&self, chat: &[Message], mut request: Value) -> Result<Value> {
        let message = |message: &Message| {
            let role = match message.role {
                Role::System => "system",
                Role::User => "user",
                Role::Assistant => "assistant",
            };
            json!({"role": role, "content": message.content})
        };
        request["messages"] = chat.iter().map(message).collect();
        request["cache_prompt"] = json!(true);
        request["temperature"] = json!(0);
        let post = self
            .agent
            .post(format!("{}/v1/chat/completions", self.address));
        let mut response = post
            .content_type("application/json")
            .send(request.to_string())?;
        Ok(serde_json::from_slice(&response.body_mut().read_to_vec()?)?)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // It may have ended by itself.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
