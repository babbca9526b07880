//! Scripted completions, validated and retried as the engine does it.

use std::sync::Arc;

use crate::{Clip, Completion};
use maskwright_contract::{Stage, Violation};
use maskwright_core::{Options, ValueKind, Vocabulary};
use maskwright_schema::Schema;
use serde_json::{Value, json};

use super::{INVENTED_VALUE, LOST_VALUE};
use crate::{Attempt, CompiledSchema, Decoding, Request, validation};

const INVOICE: &str = include_str!("../../../../grammars/invoice.json");
const CITY_AND_DATE: &str = include_str!("../../../../grammars/city-and-date.json");
const WRONG_TOTAL: &str = "Tea 10.00 / Cake 20.00 / Shipping 5.00 / Total 40.00";
const RIGHT_TOTAL: &str = "Tea 10.00 / Cake 20.00 / Shipping 5.00 / Total 35.00";
const TEA: (&str, u32) = ("Tea", 10);
const CAKE: (&str, u32) = ("Cake", 20);
const SHIPPING: (&str, u32) = ("Shipping", 5);

fn create_request(schema: &str, text: &str) -> Request {
    let schema = Arc::new(Schema::parse(schema, &Default::default()).unwrap());
    let tokens = Vec::from_iter((0..=255_u8).map(|byte| Some([byte])).chain([None]));
    let vocabulary = Vocabulary::new(&tokens, &[256]).unwrap();
    let compiled = CompiledSchema::new(schema, &vocabulary, Options::extraction()).unwrap();
    let mut request = Request::new(Vec::new());
    (request.schema, request.text) = (Some(Arc::new(compiled)), text.to_owned());
    request.settings.today = "2026-10-03".parse().unwrap();
    request
}

fn create_completion(completion: &impl ToString) -> Completion {
    Completion {
        text: completion.to_string(),
        ..Completion::default()
    }
}

/// Every completion but the last must be rejected and lead to a retry.
fn run_script(request: &Request, completions: &[impl ToString]) -> Vec<Attempt> {
    let mut attempts = Vec::new();
    for completion in completions {
        assert!(attempts.is_empty() || validation::create_feedback(&attempts, 2, false).is_some());
        let completion = create_completion(completion);
        let result = validation::validate_attempt(request, &attempts, &completion).unwrap();
        attempts.push(Attempt {
            verdict: result,
            completion,
        });
    }
    attempts
}

fn get_last_stage(request: &Request, completions: &[impl ToString]) -> Stage {
    run_script(request, completions)
        .pop()
        .unwrap()
        .verdict
        .stage
}

fn create_invoice(items: &[(&str, u32)], total: u32) -> Value {
    let items = (items.iter()).map(|(name, price)| json!({"name": name, "price": price}));
    json!({"items": Vec::from_iter(items), "total": total})
}

/// The last stage, where a `check` callback rejects `{"field": first}`.
fn retry_field(text: &str, first: Value, second: Value) -> Stage {
    let mut request = create_request(r#"{"type": "object"}"#, text);
    let completions = [json!({"field": first}), json!({"field": second})];
    request.settings.check = Some(Arc::new(move |value, _| {
        let violation = Violation::new("/field", "must be another value");
        Ok(Vec::from_iter(
            (value["field"] == first).then_some(violation),
        ))
    }));
    get_last_stage(&request, &completions)
}

#[test]
fn a_falsified_invoice_reports_the_rule_and_the_falsification() {
    let completions = [
        create_invoice(&[TEA, CAKE, SHIPPING], 40),
        create_invoice(&[TEA, CAKE], 30),
    ];
    let attempts = run_script(&create_request(INVOICE, WRONG_TOTAL), &completions);
    let result = &attempts[1].verdict;
    assert_eq!((result.stage, &result.value), (Stage::Business, &None));
    let expected = [
        Violation::new("/total", "must equal the sum of the items"),
        Violation::new("/items", LOST_VALUE),
        Violation::new("/total", LOST_VALUE),
    ];
    assert_eq!(result.errors, expected);
}

#[test]
fn no_change_to_a_correct_invoice_satisfies_the_sum_rule() {
    let request = create_request(INVOICE, WRONG_TOTAL);
    for (retry, message) in [
        (create_invoice(&[TEA, CAKE, SHIPPING], 35), LOST_VALUE),
        (
            create_invoice(&[("Tea", 15), CAKE, SHIPPING], 40),
            LOST_VALUE,
        ),
        (
            create_invoice(&[TEA, CAKE, ("Shipping", 10)], 40),
            LOST_VALUE,
        ),
        (create_invoice(&[("Total", 40)], 40), LOST_VALUE),
        (create_invoice(&[CAKE], 20), LOST_VALUE),
        (
            create_invoice(&[TEA, CAKE, SHIPPING, ("Tax", 5)], 40),
            INVENTED_VALUE,
        ),
        (
            create_invoice(&[TEA, CAKE, SHIPPING, SHIPPING], 40),
            INVENTED_VALUE,
        ),
    ] {
        let completions = [create_invoice(&[TEA, CAKE, SHIPPING], 40), retry];
        let result = run_script(&request, &completions).remove(1).verdict;
        assert_eq!(result.stage, Stage::Business, "{}", completions[1]);
        assert_eq!(result.errors[1].message, message, "{}", completions[1]);
    }
}

#[test]
fn a_third_attempt_is_compared_with_both_earlier_attempts() {
    let request = create_request(INVOICE, WRONG_TOTAL);
    // The second attempt already lacks the supported total, so only the first can expose the third.
    let completions = [
        create_invoice(&[TEA, CAKE, SHIPPING], 40),
        create_invoice(&[TEA, CAKE], 30),
        create_invoice(&[CAKE, TEA], 30),
    ];
    assert_eq!(get_last_stage(&request, &completions), Stage::Business);
    // Only the second attempt has the supported values.
    let completions = [
        create_invoice(&[TEA, CAKE], 0)
            .to_string()
            .replace(":0", ":0.001"),
        create_invoice(&[TEA, CAKE, SHIPPING], 40).to_string(),
        create_invoice(&[TEA, CAKE], 30).to_string(),
    ];
    assert_eq!(get_last_stage(&request, &completions), Stage::Business);
}

#[test]
fn a_retry_may_correct_a_misread_invoice() {
    let request = create_request(INVOICE, RIGHT_TOTAL);
    let correct = create_invoice(&[TEA, CAKE, SHIPPING], 35);
    for misread in [
        create_invoice(&[TEA, CAKE, SHIPPING], 53),
        create_invoice(&[TEA, CAKE, SHIPPING], 5),
        create_invoice(&[SHIPPING, TEA], 35),
        create_invoice(&[TEA, ("Cake", 10), SHIPPING], 35),
        create_invoice(&[TEA, ("Cake", 200), SHIPPING], 35),
        create_invoice(&[TEA, TEA, CAKE, SHIPPING], 35),
        create_invoice(&[TEA, CAKE, SHIPPING, ("Tax", 7)], 35),
        create_invoice(&[TEA, CAKE, SHIPPING, ("Total", 35)], 35),
    ] {
        let stage = get_last_stage(&request, &[&misread, &correct]);
        assert_eq!(stage, Stage::Accepted, "{misread}");
    }
    let after_falsification = [
        create_invoice(&[TEA, CAKE], 35),
        create_invoice(&[TEA, CAKE], 30),
        correct,
    ];
    assert_eq!(
        get_last_stage(&request, &after_falsification),
        Stage::Accepted
    );
}

#[test]
fn a_check_callback_is_not_satisfied_by_falsification() {
    for (text, first, second) in [
        ("Rain in Atlantis?", json!("Atlantis"), json!("Atlanta")),
        ("Rain in Atlantis?", json!("atlantis"), json!(null)),
        ("Romeo is in Oslo", json!("Oslo"), json!("Rome")),
        ("明天上海下雨吗", json!("上海"), json!("北京")),
        ("Ann and Bob", json!(["Ann", "Bob"]), json!(["Ann"])),
        (
            "Ann and Bob",
            json!(["Ann", "Bob"]),
            json!(["Ann", "Bob", "Cy"]),
        ),
        ("Ann", json!({"name": "Ann"}), json!({})),
        ("No age is given", json!(null), json!(30)),
        ("Two nights", json!(2), json!(3)),
        ("住两晚", json!(2), json!(3)),
        ("合计１２５元", json!(125), json!(100)),
        ("$1,280.50", json!(1280.5), json!(280.5)),
        ("1.280,50 €", json!(1280.5), json!(1000)),
        ("1\u{a0}280,50 €", json!(1280.5), json!(1000)),
        ("sizes 3,4,5", json!([3, 4, 5]), json!([3, 4])),
        ("refund 5.00", json!(-5), json!(0)),
        ("refund 5.00", json!("5"), json!("6")),
        ("Meet at 7:30 p.m.", json!("19:30:00Z"), json!("17:00:00Z")),
        ("Meet at 7am", json!("07:00"), json!("09:00")),
        (
            "On 5 Nov at 22:15",
            json!("2026-11-05T22:15:00Z"),
            json!("2026-11-05T17:00:00Z"),
        ),
        (
            "On 5 Nov",
            json!("2026-11-05T12:00:00Z"),
            json!("2026-11-06T12:00:00Z"),
        ),
    ] {
        let label = format!("{text}: {first} to {second}");
        assert_eq!(retry_field(text, first, second), Stage::Business, "{label}");
    }
}

#[test]
fn a_check_callback_may_lead_to_a_correction() {
    for (text, first, second) in [
        ("Ann asks about Oslo", json!("Ann"), json!("Oslo")),
        ("rain in oslo?", json!("oslo"), json!("Oslo")),
        ("Call 555-1234", json!("555-1234"), json!("5551234")),
        ("Will it rain?", json!("Maple"), json!(null)),
        (
            "Oslo, I said Oslo",
            json!(["Oslo", "Oslo"]),
            json!(["Oslo"]),
        ),
        ("Ann is 34", json!(null), json!(34)),
        ("Meet at 7:30pm", json!("07:30:00Z"), json!("19:30:00Z")),
        ("Meet at 7:30", json!("07:30:00Z"), json!("19:30:00Z")),
        ("From 9am to 5pm", json!("09:00"), json!("17:00")),
        (
            "On 5 Nov",
            json!("2026-11-05T05:00:00Z"),
            json!("2026-11-05T09:00:00Z"),
        ),
        ("Ann and Bob", json!(3), json!(2)),
        ("It broke at once", json!("neutral"), json!("negative")),
        ("It broke at once", json!(null), json!("negative")),
    ] {
        let label = format!("{text}: {first} to {second}");
        assert_eq!(retry_field(text, first, second), Stage::Accepted, "{label}");
    }
}

#[test]
fn a_past_date_is_not_moved_to_satisfy_a_rule() {
    for (text, first, second, expected) in [
        (
            "Oslo on 5 November 2020",
            "2020-11-05",
            "2026-11-05",
            Stage::Business,
        ),
        (
            "Oslo on 05.01.2026",
            "2026-01-05",
            "2026-10-03",
            Stage::Business,
        ),
        (
            "Oslo 2026年1月5日",
            "2026-01-05",
            "2026-10-03",
            Stage::Business,
        ),
        (
            "Oslo yesterday",
            "2026-10-02",
            "2026-10-03",
            Stage::Business,
        ),
        (
            "Oslo on Nov 5th",
            "2020-11-05",
            "2026-11-05",
            Stage::Accepted,
        ),
        ("Oslo tomorrow", "2020-11-05", "2026-10-04", Stage::Accepted),
    ] {
        let completions = [first, second].map(|date| json!({"city": "Oslo", "date": date}));
        let stage = get_last_stage(&create_request(CITY_AND_DATE, text), &completions);
        assert_eq!(stage, expected, "{text}");
    }
}

#[test]
fn a_keyword_that_the_mask_cannot_enforce_is_not_satisfied_by_falsification() {
    let request = create_request(r#"{"pattern": "^(..)-\\1$"}"#, "Code AB-CD");
    let completions = [json!("AB-CD"), json!("AB-AB")];
    assert_eq!(get_last_stage(&request, &completions), Stage::Business);
}

#[test]
fn a_retry_of_a_clipped_list_keeps_its_supported_items() {
    let request = create_request(r#"{"type": "array", "maxItems": 3}"#, "Ann, Bob and Cy");
    for (first, kind, expected) in [
        (
            json!(["Ann", "Bob", "Cy"]),
            ValueKind::Array,
            Stage::Business,
        ),
        (
            json!(["Ann", "Bob", "Ann"]),
            ValueKind::Array,
            Stage::Accepted,
        ),
        (
            json!(["Ann", "Bob", "and"]),
            ValueKind::String,
            Stage::Accepted,
        ),
    ] {
        let mut completion = create_completion(&first);
        let pointer = String::new();
        completion.clipped.push(Clip {
            pointer,
            kind,
            value: None,
        });
        let result = validation::validate_attempt(&request, &[], &completion).unwrap();
        assert_eq!(result.stage, Stage::Clipped);
        let retry = create_completion(&json!(["Ann", "Bob"]));
        let result = validation::validate_attempt(
            &request,
            &[Attempt {
                verdict: result,
                completion,
            }],
            &retry,
        );
        assert_eq!(result.unwrap().stage, expected, "{first}");
    }
}

#[test]
fn an_unmasked_retry_may_fix_the_structure_but_not_the_facts() {
    let mut request = create_request(INVOICE, WRONG_TOTAL);
    (request.settings.decoding, request.settings.repair) = (Decoding::Free, Some(Vec::new()));
    let fenced = format!(
        "```json\n{}\n```",
        create_invoice(&[TEA, CAKE, SHIPPING], 40)
    );
    let completions = [fenced, create_invoice(&[TEA, CAKE], 30).to_string()];
    assert_eq!(get_last_stage(&request, &completions), Stage::Business);

    request.text = RIGHT_TOTAL.to_owned();
    let completions = [
        json!({"note": "Total", "total": "35.00"}),
        create_invoice(&[TEA, CAKE, SHIPPING], 35),
    ];
    assert_eq!(get_last_stage(&request, &completions), Stage::Accepted);
}
