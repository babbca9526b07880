use std::sync::Arc;

use maskwright_contract::Contract;
use maskwright_schema::Schema;
use serde_json::{Map, Value, json};

use super::*;

fn parse_settings(pairs: &[(&str, &str)]) -> Result<Settings, SettingError> {
    let mut settings = Settings::default();
    for (name, text) in pairs {
        Setting::find(name).unwrap().set(&mut settings, text)?;
    }
    Ok(settings)
}

fn create_contract(schema: &str) -> Contract {
    let schema = Schema::parse(schema, &Default::default()).unwrap();
    Contract::new(Arc::new(schema)).unwrap()
}

/// Compares as text, in which `1` and `1.0` differ. Later settings may add keys.
fn assert_contains(actual: &Map<String, Value>, expected: Value) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(actual[key].to_string(), value.to_string(), "{key}");
    }
}

#[test]
fn stored_forms_match_the_first_release() {
    let settings = parse_settings(&[("temperature", "0.7"), ("grounding", "false")]).unwrap();
    let manifest = settings.to_manifest_settings();
    assert_contains(
        &manifest.fixed,
        json!({"key-order": "guided", "extra-keys": "forbid", "whitespace": "single-line"}),
    );
    assert_contains(
        &manifest.retryable,
        json!({"temperature": 0.7, "top-p": 1.0, "top-k": 0, "seed": 0, "max-tokens": 4096,
            "think": 0, "retries": 2, "no-grounding": true, "accept-clipped": false}),
    );
    assert_contains(
        &settings.to_report_settings(&create_contract("true")),
        json!({"temperature": 0.7, "top_p": 1.0, "top_k": 0, "seed": 0, "max_tokens": 4096,
            "retries": 2, "think": 0, "grounding": false, "today": null, "accept_clipped": false,
            "key_order": "guided", "extra_keys": "forbid", "whitespace": "single-line"}),
    );
}

#[test]
fn each_setting_is_stored_according_to_its_resume_policy() {
    let manifest = Settings::default().to_manifest_settings();
    let report = Settings::default().to_report_settings(&create_contract("true"));
    let is_inherited = |setting: &Setting| ["today", "time_zone"].contains(&setting.name);
    for setting in Setting::ALL.iter().filter(|it| !is_inherited(it)) {
        let (flag, policy) = (setting.get_flag(), setting.resume_policy);
        let is_fixed = manifest.fixed.contains_key(&flag);
        let is_retryable = manifest.retryable.contains_key(&flag);
        assert_eq!(is_fixed, policy == ResumePolicy::Fixed, "{flag}");
        assert_eq!(is_retryable, policy == ResumePolicy::Retryable, "{flag}");
        assert_eq!(report.contains_key(setting.name), is_fixed || is_retryable);
    }
    for name in ["threads", "parallel", "gpu_layers", "without"] {
        assert!(!report.contains_key(name), "{name}");
    }
}

#[test]
fn a_flag_that_a_stored_run_lacks_counts_as_its_default() {
    let defaults = Settings::default().to_manifest_settings().retryable;
    let mut stored = defaults.clone();
    stored.remove("think");
    assert!(ManifestSettings::find_changes(&stored, &defaults).is_empty());

    let settings = parse_settings(&[("think", "8"), ("seed", "1")]).unwrap();
    assert_eq!(
        ManifestSettings::find_changes(&stored, &settings.to_manifest_settings().retryable),
        [("seed".into(), json!(0)), ("think".into(), json!(0))]
    );
}

#[test]
fn an_invalid_value_is_rejected_with_the_valid_values() {
    for (name, text, expected) in [
        ("temperature", "-1", "a number of at least 0"),
        ("temperature", "inf", "a number of at least 0"),
        ("top_p", "NaN", "a number from 0 to 1"),
        ("top_p", "1.5", "a number from 0 to 1"),
        ("max_tokens", "0", "an integer of at least 1"),
        ("threads", "0", "an integer of at least 1"),
        ("retries", "-1", "a non-negative integer"),
        ("today", "2026-02-30", "a valid date as YYYY-MM-DD"),
        ("date_order", "ydm", "one of dmy, mdy, ymd"),
        ("extra_keys", "deny", "one of allow, forbid"),
    ] {
        let error = parse_settings(&[(name, text)]).err().expect(name);
        assert_eq!((error.name, &*error.expected), (name, expected));
    }
    let settings = Settings {
        max_tokens: 0,
        ..Settings::default()
    };
    assert_eq!(settings.validate().unwrap_err().name, "max_tokens");
}

#[test]
fn a_time_zone_is_validated_and_stored_by_its_canonical_name() {
    for (text, expected) in [
        ("asia/shanghai", "Asia/Shanghai"),
        ("utc", "UTC"),
        ("-0330", "-03:30"),
    ] {
        let settings = parse_settings(&[("time_zone", text)]).unwrap();
        assert_eq!(settings.to_manifest_settings().time_zone.unwrap(), expected);
        let get_reported_zone =
            |schema| settings.to_report_settings(&create_contract(schema))["time_zone"].clone();
        assert_eq!(
            get_reported_zone(r#"{"items": {"format": "date-time"}}"#),
            expected
        );
        assert_eq!(get_reported_zone(r#"{"format": "date"}"#), Value::Null);
    }
    // POSIX reads `UTC+8` as eight hours behind UTC, which few users mean.
    for text in ["", "Beijing", "Mars/Olympus", "+8", "UTC+8", "GMT-5"] {
        assert!(parse_settings(&[("time_zone", text)]).is_err(), "{text}");
    }
}

#[test]
fn top_p_may_be_zero_and_a_seed_negative() {
    let settings = parse_settings(&[("top_p", "0"), ("seed", "-1")]).unwrap();
    let Sampling { top_p, seed, .. } = settings.sampling;
    assert_eq!((top_p, seed), (0.0, u64::MAX));
}

#[test]
fn every_choice_round_trips() {
    for setting in Setting::ALL {
        for choice in setting.choices {
            let value = setting.get(&parse_settings(&[(setting.name, choice)]).unwrap());
            assert!(value == *choice || value == json!([choice]), "{value}");
        }
    }
}

#[test]
fn without_disables_only_the_listed_optimizations() {
    let settings = parse_settings(&[("without", "drafts,custom-kernels")]).unwrap();
    let optimizations = settings.get_scheduler_options().optimizations;
    assert!(optimizations.shared_prefix && optimizations.forced_tokens);
    assert!(!optimizations.drafts && !optimizations.kernels);
    assert!(!settings.get_model_options().custom_kernels);
}
