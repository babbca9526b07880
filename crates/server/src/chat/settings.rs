//! The request parameters that override the server's [`Settings`].

use maskwright_contract::Date;
use maskwright_extract::{Setting, SettingKind, Settings};
use serde_json::Value;

use super::fields::Fields;
use crate::error::ApiError;

/// The settings that a request may set, under their own names.
const REQUEST_SETTINGS: &[&str] = &[
    "temperature",
    "top_p",
    "top_k",
    "seed",
    "date_order",
    "time_zone",
    "confidence",
    "min_confidence",
    "grounding",
];
/// OpenAI's limit, which the other frontends do not have.
const MAX_TEMPERATURE: f32 = 2.0;

pub(super) fn read_settings(
    fields: &mut Fields,
    defaults: &Settings,
) -> Result<Settings, ApiError> {
    let mut settings = Settings {
        today: Date::today(),
        ..defaults.clone()
    };
    settings.sampling.seed = fastrand::u64(..);
    for name in REQUEST_SETTINGS {
        read_setting(fields, name, name, &mut settings)?;
    }
    if settings.sampling.temperature > MAX_TEMPERATURE {
        let reason = format!("expected a number from 0 to {MAX_TEMPERATURE}");
        return Err(ApiError::invalid("temperature", reason));
    }
    let mut token_limits = Vec::new();
    for parameter in ["max_completion_tokens", "max_tokens"] {
        if read_setting(fields, parameter, "max_tokens", &mut settings)? {
            token_limits.push(settings.max_tokens);
        }
    }
    settings.max_tokens = token_limits
        .into_iter()
        .min()
        .unwrap_or(settings.max_tokens);
    fields.require_neutral(
        "reasoning_effort",
        "\"none\"; the server's --think sets how long a model reasons",
        |effort| {
            settings.think = 0;
            effort == "none"
        },
    )?;
    Ok(settings)
}

/// Sets the setting `name` from `parameter`. Returns whether the request has that parameter.
fn read_setting(
    fields: &mut Fields,
    parameter: &str,
    name: &str,
    settings: &mut Settings,
) -> Result<bool, ApiError> {
    let setting = Setting::find(name).expect("the name is that of a setting");
    let result = fields.read(parameter, &setting.describe_values(), |value| {
        let text = match (setting.kind, value) {
            (SettingKind::Boolean, Value::Bool(value)) => value.to_string(),
            (SettingKind::Integer | SettingKind::Float, Value::Number(value)) => value.to_string(),
            (SettingKind::String | SettingKind::List, Value::String(value)) => value,
            _ => return None,
        };
        setting.set(settings, &text).ok()
    });
    Ok(result?.is_some())
}
