//! Errors in OpenAI's format.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use maskwright_contract::Stage;
use maskwright_extract::{Error, Outcome};
use maskwright_llama::GenerateError;
use serde_json::{Value, json};

/// Why a request got no completion.
#[derive(Clone, Debug)]
pub(crate) struct ApiError {
    status: StatusCode,
    code: &'static str,
    message: String,
    /// The invalid parameter.
    param: Option<String>,
    /// The outcome of a rejected completion, without its attempts.
    outcome: Option<Box<Outcome>>,
}

impl ApiError {
    pub(crate) fn new(
        status: StatusCode,
        code: &'static str,
        message: impl Into<String>,
    ) -> ApiError {
        ApiError {
            status,
            code,
            message: message.into(),
            param: None,
            outcome: None,
        }
    }

    pub(crate) fn invalid(param: &str, reason: impl std::fmt::Display) -> ApiError {
        ApiError {
            param: Some(param.into()),
            ..ApiError::new(
                StatusCode::BAD_REQUEST,
                "invalid_value",
                format!("{param}: {reason}"),
            )
        }
    }

    pub(crate) fn unsupported(param: &str, reason: &str) -> ApiError {
        ApiError {
            code: "unsupported_parameter",
            ..ApiError::invalid(param, reason)
        }
    }

    pub(crate) fn timeout() -> ApiError {
        let message = "the request timed out; lower max_tokens, or raise the server's --timeout";
        ApiError::new(StatusCode::GATEWAY_TIMEOUT, "timeout", message)
    }

    pub(crate) fn internal(reason: impl ToString) -> ApiError {
        ApiError::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "internal_error",
            reason.to_string(),
        )
    }

    fn too_long(reason: impl std::fmt::Display) -> ApiError {
        ApiError {
            code: "context_length_exceeded",
            ..ApiError::invalid("messages", reason)
        }
    }

    /// The error for a completion that the validator did not accept.
    pub(crate) fn rejected(outcome: Outcome) -> ApiError {
        let (stage, validation) = (outcome.stage(), &outcome.verdict);
        let error = if stage == Stage::TooLong {
            ApiError::too_long(
                validation
                    .errors
                    .first()
                    .map_or("too long", |error| &error.message),
            )
        } else {
            let message = format!(
                "the completion stopped at stage `{stage}`: {}",
                outcome.errors()
            );
            ApiError::new(StatusCode::UNPROCESSABLE_ENTITY, stage.name(), message)
        };
        ApiError {
            outcome: Some(Box::new(Outcome {
                attempts: Vec::new(),
                ..outcome
            })),
            ..error
        }
    }

    /// `param` is the parameter to report if the request is invalid.
    pub(crate) fn from_engine(param: &str, error: Error) -> ApiError {
        match error {
            Error::Generate(_) | Error::Check(_) => ApiError::from_failure(error),
            Error::PromptTooLong { .. } => ApiError::too_long(error),
            _ => ApiError::invalid(param, error),
        }
    }

    /// For a valid request that failed while it ran.
    pub(crate) fn from_failure(error: Error) -> ApiError {
        match error {
            Error::Generate(GenerateError::Interrupted) => ApiError::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "overloaded",
                error.to_string(),
            ),
            _ => ApiError::internal(error),
        }
    }

    pub(crate) fn to_json(&self) -> Value {
        let kind = match self.status.as_u16() {
            401 => "authentication_error",
            403 => "permission_error",
            422 => "invalid_reply_error",
            429 => "rate_limit_error",
            500.. => "server_error",
            _ => "invalid_request_error",
        };
        let mut error =
            json!({"message": self.message, "type": kind, "param": self.param, "code": self.code});
        if let Some(outcome) = &self.outcome {
            error["stage"] = json!(outcome.stage());
            error["errors"] = json!(outcome.verdict.errors);
            if let Some(value) = &outcome.candidate_value {
                error["candidate_value"] = value.clone();
                error["confidence"] = json!(outcome.confidence);
            }
        }
        json!({"error": error})
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let mut response = (self.status, create_json_response(&self.to_json())).into_response();
        let extra_header = match self.status {
            StatusCode::UNAUTHORIZED => Some(("www-authenticate", "Bearer")),
            StatusCode::TOO_MANY_REQUESTS => Some(("retry-after", "1")),
            // OpenAI's clients would otherwise send the same slow request twice more.
            StatusCode::GATEWAY_TIMEOUT => Some(("x-should-retry", "false")),
            _ => None,
        };
        if let Some((name, value)) = extra_header {
            response
                .headers_mut()
                .insert(name, HeaderValue::from_static(value));
        }
        response
    }
}

pub(crate) fn create_json_response(body: &Value) -> Response {
    (
        [(header::CONTENT_TYPE, "application/json")],
        body.to_string(),
    )
        .into_response()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interrupted_request_is_overloaded_and_other_failures_are_internal() {
        for (cause, status, code) in [
            (GenerateError::Interrupted, 503, "overloaded"),
            (GenerateError::NoLogits, 500, "internal_error"),
        ] {
            let error = ApiError::from_failure(cause.into());
            assert_eq!(error.to_json()["error"]["code"], code);
            assert_eq!(error.into_response().status(), status);
        }
    }
}
