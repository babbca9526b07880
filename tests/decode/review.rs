//! `decode review`: its queue, its files and its access control.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;

use serde_json::{Value, json};

use crate::support::{ENUM_SCHEMA, Sandbox, get_column, parse_json_lines};

pub const FIELDS: &str = "guest, nights:int, check_in:date?, tags:[str]";
const INPUT: &str = "id,text
a,Ann Lee stays 2 nights.
b,\"😀 Bo Chen stays three nights from 5 March 2021, <img src=x onerror=alert(1)>\"
c,Cy stays 4 nights.
d,Di stays 12345678901234567891 nights.
";
pub const RESULTS: &str = r#"{"id": "a", "stage": "accepted", "value": {"guest": "Ann Lee", "nights": 2, "check_in": null, "tags": []}, "confidence": {"": 0.8}, "attempts": 1}
{"id": "b", "stage": "low_confidence", "candidate_value": {"guest": "Bo", "nights": 3, "check_in": "2021-03-05", "tags": []}, "confidence": {"": 0.2, "/guest": 0.9, "/nights": 0.3}, "attempts": 1}
{"id": "c", "stage": "truncated", "errors": [{"path": "", "message": "must be complete"}], "attempts": 2}
{"id": "d", "stage": "low_confidence", "candidate_value": {"guest": " Di", "nights": 12345678901234567891, "check_in": null, "tags": [""]}, "spans": {"/guest": [0, 2]}, "confidence": {"": 0.6}, "attempts": 1}
"#;

pub fn create_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_file("in.csv", INPUT);
    sandbox.write_file("results.jsonl", RESULTS);
    sandbox
}

/// `flags` is separated by spaces, and overrides the default files.
fn list_arguments(flags: &str) -> Vec<&str> {
    let mut arguments = Vec::from_iter(["review"].into_iter().chain(flags.split_whitespace()));
    for default in [
        ["--fields", FIELDS],
        ["--input", "in.csv"],
        ["--results", "results.jsonl"],
        ["--examples-output", "examples.jsonl"],
        ["--output", "corrected.jsonl"],
    ] {
        if !arguments.contains(&default[0]) {
            arguments.extend(default);
        }
    }
    arguments
}

/// A running `decode review`, which is killed when this is dropped.
pub struct ReviewProcess {
    process: Child,
    pub url: String,
}

impl ReviewProcess {
    pub fn start(sandbox: &Sandbox, flags: &str) -> ReviewProcess {
        let mut review = ReviewProcess {
            process: sandbox
                .create_command(&list_arguments(flags))
                .spawn()
                .unwrap(),
            url: String::new(),
        };
        let (mut stderr, mut log) = (
            BufReader::new(review.process.stderr.take().unwrap()),
            String::new(),
        );
        while !log.contains("http://") {
            assert_ne!(stderr.read_line(&mut log).unwrap(), 0, "{log}");
        }
        review.url = log
            .split(' ')
            .find(|it| it.starts_with("http://"))
            .unwrap()
            .to_owned();
        review
    }

    /// The host with its port, and the path.
    fn split_url(&self) -> (&str, &str) {
        let url = &self.url["http://".len()..];
        url.split_at(url.find('/').unwrap())
    }

    /// Returns the status and the body. `head` is the request line and the headers.
    fn send_request(&self, head: &str, body: &str) -> (u16, String) {
        let mut stream = TcpStream::connect(self.split_url().0).unwrap();
        let length = body.len();
        let request =
            format!("{head}\r\nConnection: close\r\nContent-Length: {length}\r\n\r\n{body}");
        stream.write_all(request.as_bytes()).unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        let body = response.split_once("\r\n\r\n").unwrap().1;
        (response[9..12].parse().unwrap(), body.to_owned())
    }

    /// An error is returned as a string.
    fn post_action(&self, action: &str, arguments: &Value) -> Value {
        let (host, path) = self.split_url();
        let head = format!("POST {path}actions/{action} HTTP/1.1\r\nHost: {host}");
        match self.send_request(&head, &arguments.to_string()) {
            (200, body) => serde_json::from_str(&body).unwrap(),
            (_, message) => message.into(),
        }
    }

    /// A record is also valid as the arguments of `save`.
    fn get_record(&self, index: usize) -> Value {
        self.post_action("show", &json!({"index": index}))["record"].clone()
    }
}

impl Drop for ReviewProcess {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn edit_field(record: &mut Value, index: usize, text: &str) {
    record["form"]["is_edited"] = true.into();
    record["form"]["children"][index] = json!({"text": text, "is_edited": true});
}

#[test]
fn the_queue_starts_with_the_lowest_confidence() {
    let sandbox = create_sandbox();
    let list_ids = |flags| {
        let review = ReviewProcess::start(&sandbox, flags);
        let records = (0..4).map(|index| review.get_record(index));
        String::from_iter(records.filter_map(|it| it["id"].as_str().map(str::to_owned)))
    };
    assert_eq!(list_ids(""), "cbd");
    assert_eq!(list_ids("--min-confidence 0.85"), "cbda");

    let accepted = RESULTS
        .replace("low_confidence", "accepted")
        .replace("candidate_", "");
    sandbox.write_file("accepted.jsonl", accepted.replace("0.8", "0.95"));
    assert_eq!(list_ids("--results accepted.jsonl --output 1.jsonl"), "cbd");
    sandbox.write_file("plain.jsonl", accepted.replace("confidence", "other"));
    assert_eq!(list_ids("--results plain.jsonl --output 2.jsonl"), "c");
    assert_eq!(
        list_ids("--results plain.jsonl --output 2.jsonl --all"),
        "cabd"
    );
}

#[test]
fn values_are_located_by_their_spans_or_in_any_spelling() {
    let sandbox = create_sandbox();
    let review = ReviewProcess::start(&sandbox, "");
    let get_range = |index, address: &str| {
        review.get_record(index)["feedback"]["fields"][address]["range"].clone()
    };
    assert_eq!(get_range(1, "/0"), json!([3, 5]));
    assert_eq!(get_range(1, "/1"), json!([17, 22]));
    assert_eq!(get_range(1, "/2"), json!([35, 47]));
    assert_eq!(get_range(2, "/0"), json!([0, 2]));
}

#[test]
fn an_unedited_field_is_saved_exactly_and_other_examples_are_kept() {
    let sandbox = create_sandbox();
    let other_example = r#"{"text":"Eve", "expected": {}, "note": 1}"#;
    sandbox.write_file("examples.jsonl", other_example);
    let review = ReviewProcess::start(&sandbox, "");
    let mut record = review.get_record(2);
    edit_field(&mut record, 2, "7 May 2021");
    assert_eq!(
        review.post_action("save", &record)["progress"]["saved_count"],
        1
    );
    assert_eq!(
        sandbox.read_file("corrected.jsonl").lines().last().unwrap(),
        r#"{"id": "d", "stage": "accepted", "value": {"guest": " Di", "nights": 12345678901234567891, "check_in": "2021-05-07", "tags": [""]}, "spans": {"/guest": [0, 2]}, "attempts": 1, "review": "corrected"}"#
    );
    let examples = parse_json_lines(&sandbox.read_file("examples.jsonl"));
    assert_eq!(get_column(&examples, "id"), json!([null, "d"]));

    assert_eq!(review.post_action("undo", &json!({}))["record"]["id"], "d");
    assert_eq!(
        sandbox.read_file("examples.jsonl").trim_end(),
        other_example
    );
    assert_eq!(sandbox.read_file("corrected.jsonl"), RESULTS);
}

#[test]
fn a_value_that_fails_the_validator_is_not_saved() {
    let sandbox = create_sandbox();
    let review = ReviewProcess::start(&sandbox, "");
    let mut record = review.get_record(1);
    edit_field(&mut record, 1, "2 1/2");
    for mut record in [review.get_record(0), record] {
        for _ in 0..2 {
            let feedback = &review.post_action("save", &record)["feedback"];
            assert!(
                feedback["fields"]["/1"]["errors"][0].is_string(),
                "{feedback}"
            );
            record["form"]["is_edited"] = true.into();
            record["form"]["children"][0] = json!({"original": "\"Cy\""});
            record["form"]["children"][1] = json!({"original": "\"four\""});
        }
    }
    assert_eq!(sandbox.read_file("examples.jsonl"), "");
}

#[test]
fn a_file_that_another_program_changed_is_not_overwritten() {
    let sandbox = create_sandbox();
    let review = ReviewProcess::start(&sandbox, "");
    sandbox.write_file("examples.jsonl", "edited");
    let error = review.post_action("save", &review.get_record(1));
    assert!(
        error
            .as_str()
            .unwrap()
            .contains("changed by another program")
    );
    assert_eq!(sandbox.read_file("examples.jsonl"), "edited");
    assert_eq!(review.get_record(1)["decision"], Value::Null);
}

#[test]
fn a_request_needs_the_token_a_loopback_host_and_the_same_origin() {
    let sandbox = create_sandbox();
    let review = ReviewProcess::start(&sandbox, "");
    let (host, path) = review.split_url();
    let save = format!("POST {path}actions/save HTTP/1.1\r\nHost: {host}\r\nOrigin:");
    for (head, expected_status) in [
        (format!("GET {path} HTTP/1.1\r\nHost: {host}"), 200),
        (format!("GET / HTTP/1.1\r\nHost: {host}"), 404),
        (format!("POST /actions/show HTTP/1.1\r\nHost: {host}"), 404),
        (format!("GET {path} HTTP/1.1\r\nHost: other.example"), 403),
        (format!("{save} http://other.example"), 403),
        (format!("{save} null"), 403),
        (format!("{save} http://{host}"), 200),
    ] {
        assert_eq!(
            review.send_request(&head, "{}").0,
            expected_status,
            "{head}"
        );
    }
}

#[test]
fn unsuitable_files_are_refused_and_left_unchanged() {
    let sandbox = create_sandbox();
    sandbox.write_file("other.jsonl", "{\"id\": \"b\", \"text\": \"Bo\"}\n");
    for (flags, expected) in [
        ("--output results.jsonl", "results.jsonl"),
        ("--output examples.jsonl", "examples.jsonl"),
        ("--examples-output results.jsonl", "is read by this review"),
        ("--output other.jsonl", "line 1 is in neither"),
        ("--examples-output other.jsonl", "line 1: an example needs"),
        ("--input other.jsonl", "line 1: the result with id \"a\""),
        ("--results other.jsonl", "line 1: not a result"),
        ("--results in.csv", "--results must be a .jsonl file"),
    ] {
        (sandbox.run_command(&list_arguments(flags))).assert_failure(2, expected);
    }
    assert_eq!(sandbox.read_file("results.jsonl"), RESULTS);
    assert_eq!(sandbox.read_file("other.jsonl").lines().count(), 1);
}

#[test]
fn an_input_that_changed_after_the_run_is_refused() {
    let sandbox = create_sandbox();
    (sandbox.run_extract(ENUM_SCHEMA, &["--input", "in.csv", "--output", "run.jsonl"]))
        .assert_status(0);
    let flags = "--results run.jsonl --all --fields n:int";
    assert_eq!(
        ReviewProcess::start(&sandbox, flags).get_record(0)["id"],
        "a"
    );
    sandbox.write_file("in.csv", INPUT.replace("Ann", "Eve"));
    (sandbox.run_command(&list_arguments(flags))).assert_failure(2, "does not have the records");
}
