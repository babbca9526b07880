//! Drives a policy with the logits of a model that prefers a given text.

use std::sync::Arc;

use maskwright_core::{Options, Schema, TokenId, ValueKind};
use maskwright_llama::testing::{TinyModel, VocabularyKind};
use maskwright_llama::{Action, DecodePolicy, Message, Model, Usage};

use super::CompletionPolicy;
use crate::{CompiledSchema, Completion, Evidence, FinishReason, Request};

/// While the completion starts as `preferred` does, the model prefers its longest next token. Failing
/// that it prefers to close what is open, and then to write a 7.
fn create_logits(model: &Model, written: &[TokenId], preferred: &str) -> Vec<f32> {
    let vocabulary = model.vocabulary();
    let written: Vec<u8> = written
        .iter()
        .flat_map(|&token| vocabulary.token_bytes(token))
        .copied()
        .collect();
    let rest = preferred.as_bytes().strip_prefix(written.as_slice());
    let in_string = written.iter().filter(|&&byte| byte == b'"').count() % 2 == 1;
    let logit = |token| match vocabulary.token_bytes(token) {
        [] if vocabulary.end_tokens().contains(&token) => {
            if rest == Some(b"") {
                30.0
            } else {
                5.0
            }
        }
        [] => 0.0,
        bytes if rest.is_some_and(|rest| rest.starts_with(bytes)) => 20.0 + bytes.len() as f32,
        b"\"" if in_string => 6.0,
        b"}" | b"]" => 4.0,
        b"," | b"\"" => 3.0,
        b"7" => 2.0,
        _ => 1.0,
    };
    (0..vocabulary.size() as TokenId).map(logit).collect()
}

fn create_request(schema: &str) -> (Model, Request) {
    let file = tempfile::NamedTempFile::new().unwrap();
    TinyModel::new(VocabularyKind::BytePairs)
        .write(file.path())
        .unwrap();
    let model = Model::load(file.path(), Default::default()).unwrap();
    let schema = Arc::new(Schema::parse(schema, &Default::default()).unwrap());
    let schema = CompiledSchema::new(schema, model.vocabulary(), Options::extraction());
    let mut request = Request::new(vec![Message::user("It cost 1,234.50 in all.")]);
    (request.schema, request.settings.max_tokens) = (Some(Arc::new(schema.unwrap())), 200);
    (model, request)
}

/// Also returns the pieces of a stream.
fn drive_policy(
    model: &Model,
    mut policy: CompletionPolicy,
    preferred: &str,
) -> (Completion, Vec<String>) {
    let (mut written, mut pieces) = (Vec::new(), Vec::new());
    let mut action = policy.start().unwrap();
    loop {
        pieces.extend(policy.take_text());
        match action {
            Action::Stop(_) => break,
            Action::Accept(tokens) => written.extend(tokens),
            Action::Backtrack { kept_count, tokens } => drop(written.splice(kept_count.., tokens)),
            Action::Refine | Action::Fork(_) => {}
        }
        let row = create_logits(model, &written, preferred);
        let summary = policy.prepare().unwrap().summarize(&row);
        action = policy.select(summary).unwrap();
    }
    (policy.into_completion(Usage::default()).0, pieces)
}

fn run_policy(model: &Model, policy: CompletionPolicy, preferred: &str) -> Completion {
    let completion = drive_policy(model, policy, preferred).0;
    assert_eq!(
        completion.finish,
        FinishReason::Complete,
        "{}",
        completion.text
    );
    completion
}

fn generate(schema: &str, preferred: &str) -> Completion {
    let (model, request) = create_request(schema);
    let policy = CompletionPolicy::new(&model, &request, &[0], true).unwrap();
    run_policy(&model, policy, preferred)
}

/// The clips of a value, which must be the same as an object's last member and before another.
fn list_clips(schema: &str, preferred: &str) -> Vec<(String, ValueKind)> {
    let last = generate(
        &format!(r#"{{"type": "object", "properties": {{"v": {schema}}}, "required": ["v"]}}"#),
        &format!(r#"{{"v": {preferred}}}"#),
    );
    let first = generate(
        &format!(
            r#"{{"type": "object", "properties": {{"v": {schema}, "w": {{"type": "null"}}}}, "required": ["v", "w"]}}"#
        ),
        &format!(r#"{{"v": {preferred}, "w": null}}"#),
    );
    assert_eq!(
        last.clipped.first(),
        first.clipped.first(),
        "{} and {}",
        last.text,
        first.text
    );
    last.clipped
        .into_iter()
        .map(|clip| (clip.pointer, clip.kind))
        .collect()
}

#[test]
fn a_number_that_a_limit_changes_is_clipped() {
    for (schema, preferred) in [
        (r#"{"type": "integer", "maximum": 100}"#, "250"),
        (r#"{"type": "integer", "minimum": 0}"#, "-5"),
        (r#"{"type": "integer", "minimum": 10}"#, "5"),
        (r#"{"type": "integer"}"#, "3.5"),
        (r#"{"type": "integer"}"#, "3.005"),
        (r#"{"type": "number", "multipleOf": 0.25}"#, "1.3"),
        (r#"{"type": "integer"}"#, "1,234.50"),
        (r#"{"enum": [10, 25, 50]}"#, "250"),
        (r#"{"type": "integer", "not": {"const": 250}}"#, "250"),
        (r#"{"type": "number"}"#, "3-5"),
        (r#"{"type": "integer"}"#, &"9".repeat(150)),
    ] {
        assert_eq!(
            list_clips(schema, preferred),
            [("/v".to_owned(), ValueKind::Number)],
            "{preferred} under {schema}"
        );
        let bare = generate(schema, preferred).clipped;
        assert_eq!(
            (bare.len(), bare[0].pointer.as_str()),
            (1, ""),
            "{preferred} under {schema}"
        );
    }
}

#[test]
fn a_string_or_a_list_that_a_limit_changes_is_clipped() {
    use ValueKind::{Array, Number, Object, String};
    for (schema, preferred, pointer, kind) in [
        (
            r#"{"type": "string", "maxLength": 6}"#,
            r#""in the city""#,
            "/v",
            String,
        ),
        (
            r#"{"type": "string", "maxLength": 1}"#,
            r#""上海""#,
            "/v",
            String,
        ),
        (
            r#"{"type": "string", "minLength": 1}"#,
            r#""""#,
            "/v",
            String,
        ),
        (
            r#"{"type": "array", "items": {"type": "string"}, "minItems": 2}"#,
            r#"["a"]"#,
            "/v",
            Array,
        ),
        (
            r#"{"type": "array", "items": {"type": "string"}, "minItems": 1}"#,
            "[]",
            "/v",
            Array,
        ),
        (
            r#"{"type": "array", "items": {"type": "string"}, "maxItems": 1}"#,
            r#"["a", "b"]"#,
            "/v",
            Array,
        ),
        (
            r#"{"type": "array", "items": {"type": "integer"}, "minItems": 2}"#,
            "[1]",
            "/v",
            Array,
        ),
        (
            r#"{"type": "array", "items": {"type": "integer"}, "maxItems": 2}"#,
            "[1, 2, 3]",
            "/v",
            Array,
        ),
        (
            r#"{"type": "array", "items": {"type": "integer"}, "maxItems": 0}"#,
            "[1]",
            "/v",
            Array,
        ),
        (
            r#"{"type": "array", "items": {"type": "integer", "minimum": 10}}"#,
            "[12, 5]",
            "/v/1",
            Number,
        ),
        (
            r#"{"type": "array", "items": {"type": "integer"}}"#,
            "[1,234.50]",
            "/v/0",
            Number,
        ),
        (
            r#"{"type": "object", "maxProperties": 1}"#,
            r#"{"a": 1, "b": 2}"#,
            "/v",
            Object,
        ),
    ] {
        assert_eq!(
            list_clips(schema, preferred).first(),
            Some(&(pointer.to_owned(), kind)),
            "{preferred} under {schema}"
        );
    }
}

#[test]
fn a_value_that_fits_is_not_clipped() {
    for (schema, preferred) in [
        (r#"{"type": "integer", "maximum": 100}"#, "100"),
        (r#"{"type": "integer", "minimum": 10, "maximum": 10}"#, "10"),
        (r#"{"type": "integer"}"#, "12.00"),
        (r#"{"type": "number"}"#, "1234.50"),
        (r#"{"type": "string", "maxLength": 4}"#, r#""city""#),
        (r#"{"type": "string", "maxLength": 4}"#, r#""city  ""#),
        (r#"{"type": "string"}"#, r#""1,234.50""#),
        (
            r#"{"type": "array", "items": {"type": "integer"}, "minItems": 2, "maxItems": 2}"#,
            "[1, 234]",
        ),
        (
            r#"{"type": "array", "items": {"type": "integer"}}"#,
            "[100,200]",
        ),
        (r#"{"enum": ["inn", "city"]}"#, r#""town""#),
    ] {
        assert_eq!(
            list_clips(schema, preferred),
            [],
            "{preferred} under {schema}"
        );
    }
}

/// One attempt at extracting `{"v": ...}` from `text` on 2027-01-04, by a model that prefers `preferred`.
fn extract(schema: &str, text: &str, preferred: &str) -> Completion {
    let schema =
        format!(r#"{{"type": "object", "properties": {{"v": {schema}}}, "required": ["v"]}}"#);
    let (model, mut request) = create_request(&schema);
    request.settings.today = "2027-01-04".parse().unwrap();
    request.settings.time_zone = crate::parse_time_zone("+01:00");
    (request.text, request.evidence) = (text.to_owned(), Some(Evidence::default()));
    let policy = CompletionPolicy::new(&model, &request, &[0], true).unwrap();
    run_policy(&model, policy, &format!(r#"{{"v": {preferred}}}"#))
}

const DATE: &str = r#"{"type": "string", "format": "date"}"#;
const DATE_TIME: &str = r#"{"type": "string", "format": "date-time"}"#;
const NUMBER: &str = r#"{"type": "number"}"#;
const STRING: &str = r#"{"type": "string"}"#;

#[test]
fn code_reads_what_the_mask_would_alter() {
    let decimal = r#"{"anyOf": [{"type": "number"}, {"type": "string"}]}"#;
    let millions = r#"{"type": "number", "description": "Revenue in millions"}"#;
    let unique = r#"{"type": "array", "items": {"type": "integer"}, "uniqueItems": true}"#;
    let numbers = r#"{"type": "array", "items": {"type": "number"}}"#;
    let term = r#"{"type": "string", "pattern": "^[0-9]{4}-[0-9]{2}-[0-9]{2}$"}"#;
    for (schema, text, preferred, expected) in [
        (DATE, "On 25/12/2018", r#""25/12/2018""#, r#""2018-12-25""#),
        (DATE, "后天见", r#""后天""#, r#""2027-01-06""#),
        (
            DATE,
            "Date: 2020-02-28\nSee you tomorrow",
            r#""tomorrow""#,
            r#""2020-02-29""#,
        ),
        (
            DATE,
            "03/04/2021, not 25/04/2021",
            r#""03/04/2021""#,
            r#""2021-04-03""#,
        ),
        (
            DATE,
            "From the 3rd to the 7th of May",
            r#""3rd""#,
            r#""2027-05-03""#,
        ),
        (DATE, "Due on May 3", r#""1999-05-03""#, r#""2027-05-03""#),
        (
            DATE_TIME,
            "北京时间 2024-03-06 14:30",
            r#""2024-03-06T14:30:00Z""#,
            r#""2024-03-06T14:30:00+08:00""#,
        ),
        (
            DATE_TIME,
            "6 March 2024 at 2pm",
            r#""2024-03-06T14:00:00Z""#,
            r#""2024-03-06T14:00:00+01:00""#,
        ),
        (
            DATE_TIME,
            "At 2024-03-06T14:00:00Z",
            r#""2024-03-06T14:00:00Z""#,
            r#""2024-03-06T14:00:00Z""#,
        ),
        (
            term,
            "On 5 March 2018",
            r#""5 March 2018""#,
            r#""2018-03-05""#,
        ),
        (NUMBER, "Invoice 0042", "0042", "42"),
        (NUMBER, "1.234,50 €", "1.234,50", "1234.5"),
        (NUMBER, "$1.2 million", "1.2", "1200000"),
        (NUMBER, "3.5万元", "3.5万", "35000"),
        (NUMBER, "It weighs 12 kg", "12 kg", "12"),
        (NUMBER, "It cost 4.50", "4.50", "4.50"),
        (millions, "$1.2 billion", "1.2", "1200"),
        (decimal, "It cost $4.75", r#""$4.75""#, "4.75"),
        (unique, "415, 415 and 230", "[415, 415, 230]", "[415, 230]"),
        (
            numbers,
            "Readings: 5, -5, 2.5, 25",
            "[5, -5, 2.5, 25]",
            "[5, -5, 2.5, 25]",
        ),
        (NUMBER, "Me and my wife want a $2 million house", "2", "2"),
        (decimal, "SKU AB-1234", r#""AB-1234""#, r#""AB-1234""#),
        (
            DATE,
            "1/12/2021 to 11/2/2021, not 25/4/2021",
            r#""11/2/2021""#,
            r#""2021-02-11""#,
        ),
        (
            DATE_TIME,
            "An hour after 2024-03-06T14:00:00Z",
            r#""2024-03-06T15:00:00Z""#,
            r#""2024-03-06T15:00:00Z""#,
        ),
        (
            DATE_TIME,
            "北京时间 2024-03-06 14:30",
            r#""2024-03-06T06:30:00Z""#,
            r#""2024-03-06T14:30:00+08:00""#,
        ),
        (STRING, "In 1986", "1986", r#""1986""#),
        (
            STRING,
            r"At C:\new\temp now",
            r#""C:\new\temp""#,
            r#""C:\\new\\temp""#,
        ),
        (
            STRING,
            r"At C:\users\ann now",
            r#""C:\users\ann""#,
            r#""C:\\users\\ann""#,
        ),
        (STRING, "By Åsa Lind", r#""Asa""#, r#""Åsa""#),
        (
            STRING,
            "A 27\" monitor",
            r#""27\" monitor""#,
            r#""27\" monitor""#,
        ),
        (STRING, "Say \"hello\" to her", r#""hello""#, r#""hello""#),
    ] {
        let completion = extract(schema, text, preferred);
        assert_eq!(completion.text, format!(r#"{{"v": {expected}}}"#), "{text}");
        assert!(
            completion.clipped.is_empty() && completion.errors.is_empty(),
            "{text}"
        );
    }
}

#[test]
fn a_value_that_no_reading_fits_is_reported() {
    let phone = r#"{"type": "string", "pattern": "^[0-9]{3}-[0-9]{4}$"}"#;
    let email = r#"{"type": "string", "format": "email"}"#;
    for (schema, text, preferred, expected) in [
        (
            DATE,
            "Logged on 2024-13-05",
            r#""2024-13-05""#,
            "does not exist",
        ),
        (DATE, "Due 03/04/2021", r#""03/04/2021""#, "--date-order"),
        (DATE, "Due 03/04/2021", r#""2021-03-04""#, "--date-order"),
        (
            DATE,
            "Some time in spring 2021",
            r#""spring 2021""#,
            "clipped",
        ),
        (
            phone,
            "Call (415) 555-0199",
            r#""(415) 555-0199""#,
            "clipped",
        ),
        (
            r#"{"enum": ["open", "closed"]}"#,
            "Status: pending",
            r#""pending""#,
            "clipped",
        ),
        (
            email,
            "Call the desk",
            r#""desk@example.org""#,
            "x-verbatim",
        ),
        (
            r#"{"enum": ["paid", "refunded"]}"#,
            "Status: unpaid",
            r#""unpaid""#,
            "clipped",
        ),
        (
            r#"{"enum": ["A+", "B+"]}"#,
            "Blood type: A-",
            r#""A-""#,
            "clipped",
        ),
        (
            r#"{"type": "string", "pattern": "^[0-9]{2}$"}"#,
            "Take 1/2",
            r#""1/2""#,
            "clipped",
        ),
        (
            r#"{"type": "object", "propertyNames": {"maxLength": 1}}"#,
            "in 4",
            r#"{"city": 4}"#,
            "clipped",
        ),
        (NUMBER, "Thanks for shopping", "null", "x-verbatim"),
    ] {
        let completion = extract(schema, text, preferred);
        let clipped = completion.clipped.first().map(|_| "clipped");
        let message = completion.errors.first().map(|it| &*it.message).or(clipped);
        assert!(
            message.is_some_and(|it| it.contains(expected)),
            "{text}: {completion:?}"
        );
    }
}

#[test]
fn a_hallucinated_value_is_dropped_where_the_schema_allows() {
    let emails = r#"{"type": "array", "items": {"type": "string", "format": "email"}}"#;
    let nullable = r#"{"type": ["string", "null"], "format": "email"}"#;
    let derived = r#"{"type": ["string", "null"], "format": "email", "x-verbatim": false}"#;
    let optional = r#"{"type": "object", "properties": {"a": {"type": "string", "format": "uri"}, "b": {"type": "integer"}}}"#;
    for (schema, preferred, expected, dropped_paths) in [
        (
            emails,
            r#"["ann@b.org", "x@y.org"]"#,
            r#"["ann@b.org"]"#,
            &["/v/1"][..],
        ),
        (
            emails,
            r#"["x@y.org", "ann@b.org"]"#,
            r#"["ann@b.org"]"#,
            &["/v/0"],
        ),
        (nullable, r#""x@y.org""#, "null", &["/v"]),
        (derived, r#""x@y.org""#, r#""x@y.org""#, &[]),
        (
            optional,
            r#"{"a": "http://y.org", "b": 5}"#,
            r#"{"b": 5}"#,
            &["/v/a"],
        ),
    ] {
        let completion = extract(schema, "Write to ann@b.org about 5 rooms", preferred);
        assert_eq!(completion.text, format!(r#"{{"v": {expected}}}"#));
        assert_eq!(completion.dropped_paths, dropped_paths);
    }
}

#[test]
fn a_long_value_that_the_model_words_is_not_null_for_its_length() {
    let summary = r#""The customer would like a refund for a lamp that came broken""#;
    let completion = extract(
        r#"{"type": ["string", "null"]}"#,
        "It does not work!",
        summary,
    );
    assert_eq!(completion.text, format!(r#"{{"v": {summary}}}"#));
}

#[test]
fn repetition_stops_early_unless_the_text_has_it() {
    let list = format!("[{}6]", "6, ".repeat(39));
    for (text, expected) in [
        ("A 6", FinishReason::Repetition),
        (&*list, FinishReason::Complete),
    ] {
        let (model, mut request) =
            create_request(r#"{"type": "array", "items": {"type": "integer"}}"#);
        request.messages = vec![Message::user(text)];
        let policy = CompletionPolicy::new(&model, &request, &[0], true).unwrap();
        let completion = drive_policy(&model, policy, &list).0;
        assert_eq!(completion.finish, expected);
        assert_eq!(completion.text == list, expected == FinishReason::Complete);
    }
}

#[test]
fn a_stream_has_only_final_values() {
    let schema = r#"{"type": "object", "required": ["a", "b"], "properties": {
        "a": {"type": "string", "format": "date"}, "b": {"type": "integer"}}}"#;
    let (model, mut request) = create_request(schema);
    request.stream = true;
    let policy = CompletionPolicy::new(&model, &request, &[0], true).unwrap();
    let pieces = drive_policy(&model, policy, r#"{"a": "25/12/2018", "b": 0042}"#).1;
    assert_eq!(pieces, [r#"{"a": "2018-12-25""#, r#", "b": 42"#, "}"]);
}

#[test]
fn confidence_changes_no_token_and_does_not_depend_on_forced_tokens() {
    let schema = r#"{"type": "object", "required": ["a", "b", "c", "d", "e"], "properties": {
        "a": {"enum": ["paid in full", "unpaid"]}, "b": {"type": ["integer", "null"]},
        "c": {"type": "array", "items": {"type": "string"}}, "d": {"const": "v1"},
        "e": {"type": ["string", "null"]}}}"#;
    let preferred = r#"{"a": "paid in full", "b": 12, "c": ["red"], "d": "v1", "e": null}"#;
    for (grounding, temperature) in [(true, 0.0), (false, 0.0), (true, 0.1)] {
        let (model, mut request) = create_request(schema);
        (request.text, request.evidence) = ("12 red".to_owned(), Some(Evidence::default()));
        request.settings.grounding = grounding;
        request.settings.sampling.temperature = temperature;
        let mut run = |has_confidence, uses_forced_tokens| {
            request.settings.confidence = has_confidence;
            let policy = CompletionPolicy::new(&model, &request, &[0], uses_forced_tokens);
            let completion = run_policy(&model, policy.unwrap(), preferred);
            let attempt = crate::Attempt {
                verdict: crate::validate_attempt(&request, &[], &completion).unwrap(),
                completion,
            };
            crate::Outcome::from_attempts(&request, vec![attempt])
        };
        let [plain, rated, unforced] = [run(false, true), run(true, true), run(true, false)];
        assert_eq!((plain.value(), &plain.confidence), (rated.value(), &None));
        assert_eq!(
            plain.attempts[0].completion.tokens,
            rated.attempts[0].completion.tokens
        );
        let [rated, unforced] = [rated, unforced].map(|it| it.confidence.unwrap());
        for pointer in ["", "/a", "/b", "/c", "/c/0", "/d", "/e"] {
            let (actual, expected) = (unforced.get(pointer).unwrap(), rated.get(pointer).unwrap());
            assert!(
                (actual - expected).abs() < 0.005,
                "{pointer}: {rated:?} {unforced:?}"
            );
            assert_eq!(expected == 1.0, pointer == "/d", "{pointer}: {rated:?}");
        }
    }
}

#[test]
fn a_union_falls_back_only_if_its_branch_is_unlikely() {
    let union = r#"{"anyOf": [
        {"type": "object", "properties": {"type": {"const": "call"}, "name": {"type": "string"}}, "required": ["type", "name"]},
        {"type": "object", "properties": {"type": {"const": "none"}}, "required": ["type"]}]}"#;
    let (call, none) = (
        r#"{"type": "call", "name": "Peter"}"#,
        r#"{"type": "none"}"#,
    );
    let invented = r#"{"type": "call", "name": "null"}"#;
    for (preferred, expected) in [(call, call), (none, none), (invented, none)] {
        let completion = extract(union, "About Peter", preferred);
        assert_eq!(completion.text, format!(r#"{{"v": {expected}}}"#));
    }
}
