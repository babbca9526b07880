//! The page of `decode review`, in a real browser.

use serde_json::json;

use crate::browser::Browser;
use crate::review::{FIELDS, RESULTS, ReviewProcess, create_sandbox};
use crate::support::{get_column, parse_json_lines};

const FIELD_VALUES: &str = "[...document.querySelectorAll('textarea')].map(it => it.value)";

#[test]
fn a_correction_by_keyboard_survives_a_kill_and_serves_as_an_example() {
    let Some(mut browser) = Browser::launch() else {
        return eprintln!("skipped: no chromium on PATH, and CHROMIUM is not set");
    };
    let sandbox = create_sandbox();
    let review = ReviewProcess::start(&sandbox, "");
    browser.open_url(&review.url);

    // The rejected record has an empty form, which cannot be accepted.
    browser.wait_for_text("Record c");
    browser.press_keys("Enter");
    browser.wait_for_text("needs a value");
    browser.press_keys("Alt+s");

    browser.wait_for_text("Record b");
    browser.wait_for_text("<img src=x onerror=alert(1)>");
    assert_eq!(browser.evaluate_script("document.images.length"), 0);
    assert_eq!(
        browser.evaluate_script("[...document.querySelectorAll('mark')].map(it => it.textContent)"),
        json!(["Bo", "three", "5 March 2021"])
    );
    // The field with the lowest confidence has the focus.
    browser.type_text("four");
    browser.wait_for_text("Will be saved as 4");
    browser.press_keys("Shift+Tab Alt+t Shift+ArrowRight Enter Tab Tab Tab Enter");
    browser.type_text("late");
    browser.press_keys("Enter");

    browser.wait_for_text("Record d");
    browser.press_keys("Enter");
    browser.wait_for_text("No records remain");
    browser.press_keys("Alt+z");
    browser.wait_for_text("1 saved, 1 skipped, 1 remaining");

    drop(review);
    let review = ReviewProcess::start(&sandbox, "");
    browser.open_url(&review.url);
    browser.wait_for_text("1 saved, 0 skipped, 2 remaining");
    browser.wait_for_text("Record d");
    browser.press_keys("Alt+p");
    browser.wait_for_text("corrected");
    assert_eq!(
        browser.evaluate_script(FIELD_VALUES),
        json!(["Bo Chen", "4", "2021-03-05", "late"])
    );

    let expected =
        json!({"guest": "Bo Chen", "nights": 4, "check_in": "2021-03-05", "tags": ["late"]});
    let examples = parse_json_lines(&sandbox.read_file("examples.jsonl"));
    assert_eq!(get_column(&examples, "expected"), json!([expected]));
    let corrected = parse_json_lines(&sandbox.read_file("corrected.jsonl"));
    assert_eq!(corrected[1]["value"], expected);
    assert_eq!(sandbox.read_file("results.jsonl"), RESULTS);

    let flags = "--model tiny.gguf --examples examples.jsonl --max-tokens 1 --show-prompt";
    let mut arguments = vec!["--fields", FIELDS, "Eve stays 1 night."];
    arguments.extend(flags.split(' '));
    let run = sandbox.run_command(&arguments).assert_status(1);
    run.assert_stderr_contains(r#""guest": "Bo Chen", "nights": 4"#);
}
