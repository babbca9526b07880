//! Serves the page and its actions on loopback.
//!
//! Every path starts with a random token, which neither another site nor another user of the
//! machine knows. `Host` and `Origin` are checked as well.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex, PoisonError};

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Path, Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use maskwright_evaluation::STYLE_SHEET;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::form::FormField;
use crate::review::Review;

const MAX_BODY_BYTES: usize = 256 << 20;

const SECURITY_HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

/// The name, the media type and the content of each file that the page loads.
const ASSETS: [(&str, &str, &str); 5] = [
    ("page.css", "text/css", STYLE_SHEET),
    ("review.css", "text/css", include_str!("page/review.css")),
    ("main.js", "text/javascript", include_str!("page/main.js")),
    ("form.js", "text/javascript", include_str!("page/form.js")),
    ("text.js", "text/javascript", include_str!("page/text.js")),
];

/// A socket that is bound on loopback.
pub struct Server {
    listener: TcpListener,
    port: u16,
    token: String,
}

impl Server {
    /// A `port` of 0 selects a free port.
    pub fn bind(port: u16) -> Result<Server> {
        let create_server = || -> io::Result<Server> {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
            listener.set_nonblocking(true)?;
            let mut bytes = [0; 16];
            getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
            Ok(Server {
                port: listener.local_addr()?.port(),
                token: format!("{:032x}", u128::from_le_bytes(bytes)),
                listener,
            })
        };
        create_server().map_err(|cause| Error::Serve { port, cause })
    }

    /// The page's URL, which is the credential for it.
    pub fn get_url(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.token)
    }

    /// Serves on the calling thread until the process ends.
    pub fn run(self, review: Review) -> Result<()> {
        let (port, router) = (self.port, create_router(&self.token, review));
        let serve =
            async { axum::serve(tokio::net::TcpListener::from_std(self.listener)?, router).await };
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build();
        (runtime.and_then(|it| it.block_on(serve))).map_err(|cause| Error::Serve { port, cause })
    }
}

fn create_router(token: &str, review: Review) -> Router {
    let get_page = async || Html(include_str!("page/index.html"));
    let mut router = Router::new()
        .route(&format!("/{token}/"), get(get_page))
        .route(&format!("/{token}/actions/{{action}}"), post(handle_action));
    for (name, media_type, content) in ASSETS {
        let get_asset = move || async move { ([(header::CONTENT_TYPE, media_type)], content) };
        router = router.route(&format!("/{token}/{name}"), get(get_asset));
    }
    let message = "Open the whole URL that decode review printed. It changes at each start.";
    router
        .fallback(move || async move { (StatusCode::NOT_FOUND, message) })
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(middleware::from_fn(authorize_request))
        .with_state(Arc::new(Mutex::new(review)))
}

async fn authorize_request(request: Request, next: Next) -> Response {
    if !is_same_origin(request.headers()) {
        return (StatusCode::FORBIDDEN, "Other sites may not use this page.").into_response();
    }
    (SECURITY_HEADERS, next.run(request).await).into_response()
}

/// Any port is allowed in `Host`, since the port may be forwarded.
fn is_same_origin(headers: &HeaderMap) -> bool {
    let host = headers.get(header::HOST);
    let host = host.and_then(|it| Authority::try_from(it.as_bytes()).ok());
    host.is_some_and(|host| {
        matches!(host.host(), "127.0.0.1" | "localhost")
            && (headers.get(header::ORIGIN)).is_none_or(|it| *it == format!("http://{host}"))
    })
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    /// Shows the first undecided record after the latest decision.
    Resume,
    Show,
    Check,
    Save,
    Skip,
    Undo,
    ClearSkipped,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ActionArguments {
    index: usize,
    form: FormField,
}

async fn handle_action(
    State(review): State<Arc<Mutex<Review>>>,
    Path(action): Path<Action>,
    body: Bytes,
) -> std::result::Result<Response, (StatusCode, String)> {
    let arguments = serde_json::from_slice(&body);
    let arguments = arguments.map_err(|error| (StatusCode::BAD_REQUEST, error.to_string()))?;
    let mut review = review.lock().unwrap_or_else(PoisonError::into_inner);
    let content = run_action(&mut review, action, arguments);
    let content = content.map_err(|error| (StatusCode::CONFLICT, error.to_string()))?;
    Ok((
        [(header::CONTENT_TYPE, "application/json")],
        content.to_string(),
    )
        .into_response())
}

/// Returns the next view, or only `feedback` if the page stays on its record.
fn run_action(review: &mut Review, action: Action, arguments: ActionArguments) -> Result<Value> {
    let ActionArguments { index, form } = arguments;
    let shown_index = match action {
        Action::Resume => None,
        Action::Show => Some(index),
        Action::Check => return Ok(json!({"feedback": review.check_form(index, &form)?})),
        Action::Save => match review.save_form(index, &form)? {
            Some(feedback) => return Ok(json!({"feedback": feedback})),
            None => None,
        },
        Action::Skip => review.skip_record(index).map(|()| None)?,
        Action::Undo => review.undo_decision()?,
        Action::ClearSkipped => {
            review.clear_skipped();
            None
        }
    };
    let mut view = review.create_view(shown_index.or_else(|| review.find_next_index()))?;
    if matches!(action, Action::Save | Action::Undo)
        && let Err(error) = review.write_output()
    {
        view["warning"] = format!("The decision is saved, but --output is not: {error}").into();
    }
    Ok(view)
}
