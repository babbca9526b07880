//! The endpoints.

use std::convert::Infallible;
use std::sync::{Arc, mpsc};
use std::time::Instant;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, FromRequest, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use futures_util::{StreamExt, stream};
use maskwright_llama::Model;
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::access;
use crate::cache::SchemaCache;
use crate::chat::ChatRequest;
use crate::config::Config;
use crate::error::{ApiError, create_json_response};
use crate::response::ResponseWriter;
use crate::worker::{Client, Update};

pub(crate) struct ServerState {
    pub(crate) config: Config,
    pub(crate) model: Model,
    pub(crate) schemas: SchemaCache,
    /// One permit for each queued or running request.
    pub(crate) queue_permits: Arc<Semaphore>,
    pub(crate) submissions: mpsc::Sender<(maskwright_extract::Request, Client)>,
    pub(crate) start_time: u64,
}

pub(crate) fn create_router(state: Arc<ServerState>) -> Router {
    let unknown_url = async || {
        let message = "this server has POST /v1/chat/completions, GET /v1/models and GET /health";
        ApiError::new(StatusCode::NOT_FOUND, "unknown_url", message)
    };
    let wrong_method = async || {
        ApiError::new(
            StatusCode::METHOD_NOT_ALLOWED,
            "wrong_method",
            "this URL takes another method",
        )
    };
    Router::new()
        .route("/health", get(get_health))
        .route("/v1/models", get(list_models))
        .route(
            "/v1/models/{*name}",
            get(async |State(state): State<Arc<ServerState>>| {
                create_json_response(&describe_model(&state))
            }),
        )
        .route("/v1/chat/completions", post(create_completion))
        .fallback(unknown_url)
        .method_not_allowed_fallback(wrong_method)
        .layer(DefaultBodyLimit::max(state.config.max_body_bytes))
        .layer(middleware::from_fn_with_state(
            state.clone(),
            authorize_request,
        ))
        .with_state(state)
}

async fn authorize_request(
    State(state): State<Arc<ServerState>>,
    request: Request,
    next: Next,
) -> Result<Response, ApiError> {
    let key = state.config.api_key.as_deref();
    access::reject_browser_requests(request.headers(), key.is_some())?;
    if let Some(key) = key.filter(|_| request.uri().path() != "/health") {
        access::check_api_key(request.headers(), key)?;
    }
    Ok(next.run(request).await)
}

async fn get_health(State(state): State<Arc<ServerState>>) -> Response {
    let requests = state.config.queue - state.queue_permits.available_permits();
    create_json_response(&json!({"status": "ok", "requests": requests}))
}

async fn list_models(State(state): State<Arc<ServerState>>) -> Response {
    create_json_response(&json!({"object": "list", "data": [describe_model(&state)]}))
}

fn describe_model(state: &ServerState) -> Value {
    json!({"id": state.config.model_name, "object": "model", "created": state.start_time, "owned_by": "maskwright"})
}

async fn create_completion(
    State(state): State<Arc<ServerState>>,
    request: Request,
) -> Result<Response, ApiError> {
    let deadline = Instant::now() + state.config.timeout;
    let prepared =
        tokio::time::timeout_at(deadline.into(), prepare_request(state.clone(), request));
    let (
        ChatRequest {
            request,
            layout,
            includes_usage,
        },
        permit,
    ) = prepared.await.map_err(|_| ApiError::timeout())??;
    let mut writer = ResponseWriter::new(
        state.config.model_name.clone(),
        &request,
        layout,
        includes_usage,
    );
    let is_stream = request.stream;

    // When the client disconnects, `updates` is dropped, and the engine cancels the request.
    let (sender, mut updates) = unbounded_channel();
    let _ = state.submissions.send((
        request,
        Client {
            updates: sender,
            deadline,
            permit,
        },
    ));
    // A stream's headers wait for the first update too, so that an early error has its own status.
    let first = match receive_update(&mut updates).await? {
        Update::Done(outcome) if !is_stream => {
            return Ok(create_json_response(&writer.write_completion(&outcome)));
        }
        update => update,
    };
    let rest = stream::poll_fn(move |context| updates.poll_recv(context));
    let events = stream::iter([Ok(first)]).chain(rest).map(move |update| {
        let format_event = |data: &Value| format!("data: {data}\n\n");
        Ok::<String, Infallible>(match update {
            Ok(Update::Text(text)) => writer.write_chunk(&text).iter().map(format_event).collect(),
            Ok(Update::Done(outcome)) => {
                writer
                    .write_last_chunks(&outcome)
                    .iter()
                    .map(format_event)
                    .collect::<String>()
                    + "data: [DONE]\n\n"
            }
            Err(error) => format_event(&error.to_json()),
        })
    });
    let headers = [
        (header::CONTENT_TYPE, "text/event-stream"),
        (header::CACHE_CONTROL, "no-cache"),
    ];
    Ok((headers, Body::from_stream(events)).into_response())
}

/// Acquires a permit before reading the body, so that the queue bounds memory as well.
async fn prepare_request(
    state: Arc<ServerState>,
    request: Request,
) -> Result<(ChatRequest, OwnedSemaphorePermit), ApiError> {
    let queue = state.config.queue;
    let permit = state
        .queue_permits
        .clone()
        .try_acquire_owned()
        .map_err(|_| {
            let message =
                format!("the queue holds its limit of {queue} requests; try again shortly");
            ApiError::new(StatusCode::TOO_MANY_REQUESTS, "queue_full", message)
        })?;
    let body = read_body(request, &state.config).await?;
    let read = move || {
        Ok((
            ChatRequest::read(&body, &state.model, &state.schemas, &state.config.settings)?,
            permit,
        ))
    };
    tokio::task::spawn_blocking(read)
        .await
        .map_err(|_| ApiError::internal("the request could not be read"))?
}

async fn read_body(request: Request, config: &Config) -> Result<Bytes, ApiError> {
    let (timeout, max_bytes) = (config.read_timeout, config.max_body_bytes);
    let read = tokio::time::timeout(timeout, Bytes::from_request(request, &()));
    let body = read.await.map_err(|_| {
        let message = format!("the body did not arrive within the limit of {timeout:?}");
        ApiError::new(StatusCode::REQUEST_TIMEOUT, "read_timeout", message)
    })?;
    body.map_err(|rejection| match rejection.status() {
        status @ StatusCode::PAYLOAD_TOO_LARGE => {
            let message = format!("the body is larger than the limit of {max_bytes} bytes");
            ApiError::new(status, "request_too_large", message)
        }
        status => ApiError::new(status, "invalid_body", rejection.body_text()),
    })
}

async fn receive_update(
    updates: &mut UnboundedReceiver<Result<Update, ApiError>>,
) -> Result<Update, ApiError> {
    updates
        .recv()
        .await
        .unwrap_or_else(|| Err(ApiError::internal("the engine stopped")))
}
