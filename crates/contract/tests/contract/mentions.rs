//! `x-verbatim` on numbers, dates and times.

use maskwright_contract::{Context, DateOrder, DecimalMark, Stage, TimeZone};
use serde_json::{Value, json};

use crate::{create_context, create_contract, list_errors};

/// The text of the first span, or `None` if the business stage rejects `value`.
fn find_span_with(schema: &Value, value: &Value, context: Context<'_>) -> Option<String> {
    let result = create_contract(schema).check(value.to_string(), context);
    if result.stage == Stage::Business {
        return None;
    }
    assert_eq!(result.stage, Stage::Accepted, "{value}");
    let (range, text) = (&result.spans[0].range, context.text.unwrap());
    Some(text.chars().take(range.end).skip(range.start).collect())
}

/// Each case has a text, a value and its expected span. Today is Saturday 2026-10-03, in New York.
fn assert_spans(schema: Value, cases: &[(&str, Value, Option<&str>)]) {
    let time_zone = TimeZone::get("America/New_York").unwrap();
    for (text, value, expected) in cases {
        let context = Context {
            text: Some(text),
            time_zone: Some(&time_zone),
            ..create_context()
        };
        let span = find_span_with(&schema, value, context);
        assert_eq!(span.as_deref(), *expected, "{value} in {text:?}");
    }
}

#[test]
fn a_number_matches_any_spelling_of_its_value() {
    assert_spans(
        json!({"type": "number", "x-verbatim": true}),
        &[
            ("Pay 1.234,50 € now", json!(1234.5), Some("1.234,50 €")),
            (
                "Raised $1.2 million",
                json!(1_200_000),
                Some("$1.2 million"),
            ),
            ("Raised $1.2 million", json!(1.2), None),
            ("共三百二十五人", json!(325), Some("三百二十五")),
            ("twenty-three guests", json!(23.0), Some("twenty-three")),
            ("twenty-three guests", json!(3), None),
            ("Invoice 0042", json!(42), Some("0042")),
            ("Tax 15%", json!(15), Some("15%")),
            ("Tax 15%", json!(0.15), Some("15%")),
            ("Tax 15%, or 0.15", json!(0.15), Some("0.15")),
            ("About 1.234", json!(1234), Some("1.234")),
            ("Sizes 1 234", json!(234), Some("234")),
            ("Total 1,280.50", json!(280.5), None),
            ("Total 5", json!(-5), None),
            ("me and my wife", json!(2), None),
        ],
    );
}

#[test]
fn a_number_may_be_in_the_unit_of_its_field() {
    let number = json!({"$ref": "#/$defs/number"});
    let text = "Revenue was $1.2 billion";
    assert_spans(
        json!({
            "$defs": {"number": {"type": "number", "x-verbatim": true}},
            "properties": {
                "revenue": number,
                "revenue_millions": number,
                "sales": {"anyOf": [number, {"type": "null"}], "description": "In billions"},
                "quarters_millions": {"items": number},
                "detail_millions": {"properties": {"count": number}},
            },
        }),
        &[
            (
                text,
                json!({"revenue_millions": 1200}),
                Some("$1.2 billion"),
            ),
            (text, json!({"revenue_millions": 1.2}), None),
            (text, json!({"revenue": 1200}), None),
            (text, json!({"sales": 1.2}), Some("$1.2 billion")),
            (
                text,
                json!({"quarters_millions": [1200]}),
                Some("$1.2 billion"),
            ),
            (text, json!({"detail_millions": {"count": 1200}}), None),
            (
                "Revenue: 850",
                json!({"revenue_millions": 850}),
                Some("850"),
            ),
        ],
    );
}

#[test]
fn a_date_matches_any_spelling_of_its_value() {
    let letter = "Date: 5 March 2021\nCall me tomorrow.";
    let cases = [
        ("Paid 25/12/2018.", json!("2018-12-25"), Some("25/12/2018")),
        ("Paid 25/12/2018.", json!("2018-12-02"), None),
        (
            "于2021年3月5日签订",
            json!("2021-03-05"),
            Some("2021年3月5日"),
        ),
        (
            "Friday, 2021-03-05",
            json!("2021-03-05"),
            Some("2021-03-05"),
        ),
        ("Call me tomorrow.", json!("2026-10-04"), Some("tomorrow")),
        (letter, json!("2021-03-06"), Some("tomorrow")),
        (letter, json!("2026-10-04"), None),
        ("Due 03/04/2021", json!("2021-04-03"), Some("03/04/2021")),
        ("Due 03/04/2021", json!("2021-03-04"), Some("03/04/2021")),
        ("From 25/03/2021 to 03/04/2021", json!("2021-03-04"), None),
        ("Due 31/02/2021", json!("2021-02-28"), None),
    ];
    assert_spans(json!({"format": "date", "x-verbatim": true}), &cases);
    let branches = json!([{"type": "string", "format": "date"}, {"type": "null"}]);
    assert_spans(json!({"anyOf": branches, "x-verbatim": true}), &cases);
    assert_spans(
        json!({"type": "string", "x-verbatim": true}),
        &[("Paid 25/12/2018.", json!("2018-12-25"), None)],
    );
}

#[test]
fn a_date_time_matches_the_same_instant() {
    let (zoned, form) = (
        "北京时间 2024-03-06 14:30",
        "Day: 5 July 2024\nRoom: B\nStart: 3pm",
    );
    assert_spans(
        json!({"format": "date-time", "x-verbatim": true}),
        &[
            (zoned, json!("2024-03-06T14:30:00+08:00"), Some(zoned)),
            (zoned, json!("2024-03-06T06:30:00Z"), Some(zoned)),
            (zoned, json!("2024-03-06T14:30:00Z"), None),
            (zoned, json!("2024-03-06T00:00:00-05:00"), None),
            (
                "On 5 July 2024 at 3pm",
                json!("2024-07-05T19:00:00Z"),
                Some("5 July 2024 at 3pm"),
            ),
            (
                "On 5 July 2024",
                json!("2024-07-05T00:00:00-04:00"),
                Some("5 July 2024"),
            ),
            ("On 5 July 2024", json!("2024-07-05T00:00:00Z"), None),
            (
                "2024-07-05 24:00",
                json!("2024-07-06T00:00:00-04:00"),
                Some("2024-07-05 24:00"),
            ),
            (
                form,
                json!("2024-07-05T15:00:00-04:00"),
                Some("5 July 2024"),
            ),
            (form, json!("2024-07-05T16:00:00-04:00"), None),
        ],
    );
}

#[test]
fn a_time_has_the_offset_of_its_date() {
    assert_spans(
        json!({"format": "time", "x-verbatim": true}),
        &[
            ("Meet at 3pm", json!("15:00:00-04:00"), Some("3pm")),
            ("Meet at 11pm", json!("03:00:00Z"), Some("11pm")),
            ("Meet at 3pm", json!("15:00:00Z"), None),
            ("Meet at 3pm", json!("03:00:00-04:00"), None),
            ("Meet at 3pm UTC", json!("15:00:00Z"), Some("3pm UTC")),
            (
                "5 January 2024 at 3pm",
                json!("15:00:00-05:00"),
                Some("3pm"),
            ),
            ("5 January 2024 at 3pm", json!("15:00:00-04:00"), None),
            ("三点半见", json!("15:30:00-04:00"), Some("三点半")),
        ],
    );
}

#[test]
fn the_context_decides_an_ambiguous_spelling() {
    let context = Context {
        text: Some("1.234 by 03/04/2021"),
        date_order: Some(DateOrder::Dmy),
        decimal_mark: Some(DecimalMark::Comma),
        ..create_context()
    };
    let schema = json!({"format": "date", "x-verbatim": true});
    let is_accepted = |value: Value| find_span_with(&schema, &value, context).is_some();
    assert!(is_accepted(json!("2021-04-03")) && !is_accepted(json!("2021-03-04")));
    assert!(is_accepted(json!(1234)) && !is_accepted(json!(1.234)));
    assert!(create_contract(schema).uses_today());
}

#[test]
fn an_error_names_the_kind_of_value() {
    let contract = create_contract(json!({"items": {"format": "date", "x-verbatim": true}}));
    let context = Context {
        text: Some("nothing"),
        ..create_context()
    };
    let errors = contract.check(r#"[7, "2021-04-03", null]"#, context).errors;
    assert_eq!(
        Vec::from_iter(errors.iter().map(ToString::to_string)),
        [
            "/0: must be a number that the text gives",
            "/1: must be a date or time that the text gives"
        ]
    );
    assert_eq!(
        list_errors(&contract, "[7]"),
        ["/0: must be copied from the text, and no text was given"]
    );
}
