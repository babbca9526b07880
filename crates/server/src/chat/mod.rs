//! Turns the body of a chat completion request into a request for the engine.

mod fields;
mod format;
mod messages;
mod settings;
mod structured_outputs;
mod tools;

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use axum::http::StatusCode;
use maskwright_extract::{Builder, Evidence, Request, Settings, TaskConfig};
use maskwright_llama::{ClientId, Message, Model};
use serde_json::Value;

use crate::cache::{SchemaCache, Source};
use crate::envelope::OutputLayout;
use crate::error::ApiError;
use fields::{Fields, into_string};
use format::Format;
use messages::Conversation;
use settings::read_settings;
use structured_outputs::read_structured_outputs;
use tools::Tools;

/// The maximum number of stop strings, as at OpenAI.
const MAX_STOP_COUNT: usize = 4;
/// The maximum `top_logprobs`, as at OpenAI.
const MAX_TOP_LOGPROBS: u64 = 20;

/// A request that is ready to run, and how to serialize its response.
pub(crate) struct ChatRequest {
    pub(crate) request: Request,
    pub(crate) layout: OutputLayout,
    /// Whether a stream ends with a chunk that holds the usage.
    pub(crate) includes_usage: bool,
}

impl ChatRequest {
    pub(crate) fn read(
        body: &[u8],
        model: &Model,
        schemas: &SchemaCache,
        defaults: &Settings,
    ) -> Result<ChatRequest, ApiError> {
        let malformed = |reason: String| {
            ApiError::new(
                StatusCode::BAD_REQUEST,
                "invalid_json",
                format!("the body is not JSON: {reason}"),
            )
        };
        let body = str::from_utf8(body).map_err(|error| malformed(error.to_string()))?;
        let body = maskwright_contract::parse(body.trim_start_matches('\u{feff}'))
            .map_err(|error| malformed(error.to_string()))?;
        let mut fields = Fields::new(String::new(), body)?;

        let settings = read_settings(&mut fields, defaults)?;
        let (stream, includes_usage) = read_streaming(&mut fields)?;
        let (format, param) = match (
            Format::read(&mut fields)?,
            read_structured_outputs(&mut fields)?,
        ) {
            (format, None) => (format, "response_format".to_owned()),
            (Format::Text, Some(given)) => given,
            (_, Some((_, param))) => {
                return Err(ApiError::invalid(
                    &param,
                    "cannot be combined with response_format",
                ));
            }
        };
        let tools = Tools::read(&mut fields)?;
        if tools.is_some() && matches!(format, Format::Grammar(_)) {
            return Err(ApiError::invalid(&param, "cannot be combined with tools"));
        }
        let layout = match tools {
            Some(_) => OutputLayout::Envelope {
                is_text: matches!(format, Format::Text),
            },
            None => OutputLayout::Content,
        };
        let reminder = tools.as_ref().and_then(Tools::format_reminder);
        let conversation = Conversation::read(&mut fields, layout, reminder)?;
        let stop = read_stop(&mut fields)?;
        let top_logprobs = read_logprobs(&mut fields)?;
        let client = read_client_id(&mut fields)?;
        read_neutral_parameters(&mut fields)?;
        fields.finish()?;
        if !stop.is_empty() && (tools.is_some() || !matches!(format, Format::Text)) {
            return Err(ApiError::unsupported(
                "stop",
                "it would truncate a constrained output, so it applies only to plain chat",
            ));
        }

        let Conversation {
            system,
            turns,
            text,
        } = conversation;
        let create_system_messages = |built_in: Option<String>| {
            let parts: Vec<String> = [system.clone(), built_in].into_iter().flatten().collect();
            Vec::from_iter((!parts.is_empty()).then(|| Message::system(parts.join("\n\n"))))
        };
        let create_request = |prefix: Vec<Message>, settings| Request {
            shared_messages: [&prefix[..], &[Message::user("")]].concat().into(),
            text: text.clone(),
            settings,
            ..Request::new([prefix, turns.clone()].concat())
        };
        let (schema, request) = match (tools, format.create_source()) {
            (Some(tools), _) => (
                Some(schemas.get_or_compile(tools.create_source(&format), "tools")?),
                create_request(
                    create_system_messages(Some(tools.format_instructions(&format))),
                    settings,
                ),
            ),
            (None, None) => {
                let schema = match format {
                    Format::Grammar(it) => {
                        Some(schemas.get_or_compile(Source::Grammar(it), &param)?)
                    }
                    _ => None,
                };
                (
                    schema,
                    create_request(create_system_messages(None), settings),
                )
            }
            (None, Some(source)) => {
                let schema = schemas.get_or_compile(source, &param)?;
                let request = match format {
                    Format::Schema { description, .. } => {
                        // One message is a record. In a conversation, any turn may hold the facts.
                        let is_record = turns == [Message::user(&text)];
                        let config = TaskConfig {
                            instructions: create_system_messages(description)
                                .pop()
                                .map(|it| it.content),
                            examples: None,
                            settings,
                        };
                        let task = Builder::from_compiled(schema.clone())
                            .task_config(config)
                            .build_task(model)
                            .map_err(|error| ApiError::from_engine(&param, error))?;
                        match is_record {
                            true => task.request(text.clone(), 0),
                            false => {
                                let contents = Vec::from_iter(turns.iter().map(|it| &*it.content));
                                let record = task.request(contents.join("\n"), 0);
                                Request {
                                    text: record.text,
                                    evidence: record.evidence.map(Evidence::without_verification),
                                    ..create_request(task.prompt().opening(), record.settings)
                                }
                            }
                        }
                    }
                    _ => create_request(
                        create_system_messages(Some("Answer with one JSON object.".into())),
                        settings,
                    ),
                };
                (Some(schema), request)
            }
        };
        let request = Request {
            client: Some(client),
            schema,
            stop,
            top_logprobs,
            stream,
            ..request
        };
        Ok(ChatRequest {
            request,
            layout,
            includes_usage,
        })
    }
}

/// Requests with one `prompt_cache_key` are one client. A request without it is a client of its own.
fn read_client_id(fields: &mut Fields) -> Result<ClientId, ApiError> {
    // A secret hash key keeps anyone from computing a colliding `prompt_cache_key`.
    static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    let key = fields.read_string("prompt_cache_key")?;
    Ok(ClientId(match key.filter(|key| !key.is_empty()) {
        Some(key) => HASHER.hash_one(key),
        None => fastrand::u64(..),
    }))
}

/// Whether to stream, and whether to end the stream with the usage.
fn read_streaming(fields: &mut Fields) -> Result<(bool, bool), ApiError> {
    let stream = fields.read_boolean("stream")?;
    let Some(mut options) = fields.read_object("stream_options")? else {
        return Ok((stream, false));
    };
    let usage = options.read_boolean("include_usage")?;
    options.require_neutral("include_obfuscation", "false", |value| value == false)?;
    options.finish()?;
    Ok((stream, usage))
}

/// The number of alternatives for each token, if the request asks for log-probabilities.
fn read_logprobs(fields: &mut Fields) -> Result<Option<usize>, ApiError> {
    let expected = format!("an integer from 0 to {MAX_TOP_LOGPROBS}");
    let count = fields.read("top_logprobs", &expected, |count| {
        count.as_u64().filter(|&it| it <= MAX_TOP_LOGPROBS)
    })?;
    match (fields.read_boolean("logprobs")?, count.unwrap_or(0)) {
        (true, count) => Ok(Some(count as usize)),
        (false, 0) => Ok(None),
        (false, _) => Err(ApiError::invalid("top_logprobs", "requires logprobs: true")),
    }
}

fn read_stop(fields: &mut Fields) -> Result<Vec<String>, ApiError> {
    let expected = format!("a string, or up to {MAX_STOP_COUNT} strings, and none empty");
    let stop = fields.read("stop", &expected, |stop| {
        let stops = if let Value::Array(stops) = stop {
            stops
        } else {
            vec![stop]
        };
        let stops: Vec<String> = stops.into_iter().map(into_string).collect::<Option<_>>()?;
        (stops.len() <= MAX_STOP_COUNT && stops.iter().all(|stop| !stop.is_empty()))
            .then_some(stops)
    });
    Ok(stop?.unwrap_or_default())
}

/// Accepts the parameters that do not affect a completion, and others only with a neutral value.
fn read_neutral_parameters(fields: &mut Fields) -> Result<(), ApiError> {
    for label in ["model", "user", "safety_identifier"] {
        fields.read_string(label)?;
    }
    fields.read_object("metadata")?;
    // A completion has at most one tool call, which satisfies both values.
    fields.read_boolean("parallel_tool_calls")?;
    fields.require_neutral("n", "1", |n| n == 1)?;
    for name in ["frequency_penalty", "presence_penalty"] {
        fields.require_neutral(name, "0", |value| value.as_f64() == Some(0.0))?;
    }
    fields.require_neutral("store", "false", |value| value == false)?;
    fields.require_neutral("logit_bias", "{}", |bias| {
        bias.as_object().is_some_and(|bias| bias.is_empty())
    })?;
    fields.require_neutral("modalities", "[\"text\"]", |kinds| {
        kinds.as_array().is_some_and(|kinds| *kinds == ["text"])
    })?;
    fields.require_neutral("service_tier", "\"auto\" or \"default\"", |tier| {
        tier == "auto" || tier == "default"
    })
}
