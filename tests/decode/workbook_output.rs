//! `.xlsx` as output: resuming, edits and limits. `python/tests` reads it with another library.

use std::fs::{self, File};

use maskwright::record_io::{Cell, Workbook, WorkbookWriter};
use serde_json::json;

use crate::resume::wait_until;
use crate::support::{ENUM_SCHEMA, ProcessOutput, Sandbox};

const FLAGS: [&str; 4] = ["--input", "in.jsonl", "--output", "out.xlsx"];

fn run_workbook(sandbox: &Sandbox, flags: &[&str]) -> ProcessOutput {
    sandbox.run_extract(ENUM_SCHEMA, &[&FLAGS, flags].concat())
}

fn read_rows(sandbox: &Sandbox, name: &str) -> Vec<Vec<Cell>> {
    let mut workbook = Workbook::open(&sandbox.get_path(name)).unwrap();
    workbook
        .read_sheet(&Default::default())
        .unwrap()
        .iterate_rows()
        .collect()
}

fn read_column(sandbox: &Sandbox, index: usize) -> Vec<String> {
    let rows = read_rows(sandbox, "out.xlsx").into_iter().skip(1);
    rows.map(|row| row.get(index).cloned().unwrap_or_default().text)
        .collect()
}

/// Saves `out.xlsx` again, as another program would. The first row is the header.
fn edit_rows(sandbox: &Sandbox, edit: impl FnOnce(&mut Vec<Vec<Cell>>)) {
    let mut rows = read_rows(sandbox, "out.xlsx");
    edit(&mut rows);
    let mut writer = WorkbookWriter::new(rows.remove(0), &sandbox.get_path("")).unwrap();
    for row in rows {
        writer.write_row(&row, false).unwrap();
    }
    writer
        .save(&File::create(sandbox.get_path("out.xlsx")).unwrap())
        .unwrap();
}

fn list_output_files(sandbox: &Sandbox) -> Vec<String> {
    let names = fs::read_dir(sandbox.get_path(""))
        .unwrap()
        .map(|it| it.unwrap().file_name());
    let mut names = Vec::from_iter(names.map(|it| it.into_string().unwrap()));
    names.retain(|name| name.starts_with("out"));
    names.sort();
    names
}

#[test]
fn a_killed_run_resumes_and_keeps_an_edit_made_meanwhile() {
    let (sandbox, count) = (Sandbox::new(), 300);
    sandbox.write_records("in.jsonl", count);
    let kill_after_rows = |row_count| {
        let flags = [&FLAGS[..], &["--parallel", "1"]].concat();
        let mut child = sandbox
            .create_extract_command(ENUM_SCHEMA, &flags)
            .spawn()
            .unwrap();
        let read_journal = || fs::read_to_string(sandbox.get_path("out.xlsx.rows"));
        wait_until(|| read_journal().is_ok_and(|it| it.lines().count() > row_count));
        child.kill().unwrap();
        assert!(!child.wait().unwrap().success());
    };
    kill_after_rows(3);
    run_workbook(&sandbox, &["--limit", "3"])
        .assert_status(0)
        .assert_stderr_contains("Continuing after");
    let stored_count = read_column(&sandbox, 0).len();
    kill_after_rows(stored_count + 3);
    edit_rows(&sandbox, |rows| rows[2][3] = Cell::from_text("corrected"));

    let run = run_workbook(&sandbox, &[]).assert_status(0);
    assert!(
        !run.stderr
            .contains(&format!("after {stored_count} results")),
        "{run:?}"
    );
    assert_eq!(
        read_column(&sandbox, 0),
        Vec::from_iter((1..=count).map(|it| it.to_string()))
    );
    assert_eq!(read_column(&sandbox, 3)[1], "corrected");
    assert_eq!(
        read_rows(&sandbox, "out.xlsx.backup-1").len(),
        stored_count + 1
    );
    assert_eq!(
        list_output_files(&sandbox),
        ["out.xlsx", "out.xlsx.backup-1", "out.xlsx.run"]
    );
}

#[test]
fn any_input_cell_is_recognised_when_a_workbook_is_continued() {
    let sandbox = Sandbox::new();
    let cells = json!([
        " ",
        "a\r\nb\r",
        "\u{1}\u{0}_x000D_",
        "=A1",
        "'quoted",
        "007",
        "😀",
        "2021-03-05",
        "1899-01-01",
        "23:59:59.999",
        true,
        null,
        6.50,
        -1e300,
        12_345_678_901_234_567_890_u64,
        0.000_001,
        [1],
        "<r>a</r>",
    ]);
    let lines = cells
        .as_array()
        .unwrap()
        .iter()
        .map(|cell| json!({"text": "a", "cell": cell}).to_string() + "\n");
    let lines = String::from_iter(lines);
    for content in [lines.clone(), lines + r#"{"text": "b"}"#] {
        sandbox.write_file("in.jsonl", content);
        run_workbook(&sandbox, &[]).assert_status(0);
    }
    assert_eq!(list_output_files(&sandbox), ["out.xlsx", "out.xlsx.run"]);
}

#[test]
fn a_retry_keeps_edited_rows_and_a_complete_workbook_is_not_rewritten() {
    let sandbox = Sandbox::new();
    sandbox.write_records("in.jsonl", 3);
    run_workbook(&sandbox, &["--max-tokens", "1"]).assert_status(1);
    edit_rows(&sandbox, |rows| rows[2][3] = Cell::from_text("corrected"));
    let edited = fs::read(sandbox.get_path("out.xlsx")).unwrap();
    run_workbook(&sandbox, &["--max-tokens", "1"]).assert_status(1);
    assert_eq!(fs::read(sandbox.get_path("out.xlsx")).unwrap(), edited);

    run_workbook(&sandbox, &["--retry-failed"]).assert_stderr_contains("not retried: 1");
    assert_eq!(
        read_column(&sandbox, 2),
        ["accepted", "truncated", "accepted"]
    );
    assert_eq!(
        list_output_files(&sandbox),
        ["out.xlsx", "out.xlsx.backup-1", "out.xlsx.run"]
    );
    run_workbook(&sandbox, &["--overwrite", "--limit", "1"]).assert_status(0);
    assert_eq!(read_column(&sandbox, 2), ["accepted"]);
}

#[test]
fn a_foreign_or_rearranged_workbook_is_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.write_records("in.jsonl", 3);
    run_workbook(&sandbox, &["--limit", "2"]).assert_status(0);
    edit_rows(&sandbox, |rows| rows.swap(1, 2));
    run_workbook(&sandbox, &[]).assert_failure(2, "out.xlsx: result 1 has been changed");
    edit_rows(&sandbox, |rows| rows[0].push(Cell::from_text("reviewer")));
    run_workbook(&sandbox, &[]).assert_failure(2, "out.xlsx: the header has been changed");
    fs::remove_file(sandbox.get_path("out.xlsx.run")).unwrap();
    run_workbook(&sandbox, &[]).assert_failure(2, "out.xlsx exists");
    assert_eq!(read_column(&sandbox, 0), ["2", "1"]);
    assert_eq!(list_output_files(&sandbox), ["out.xlsx"]);
}

#[test]
fn an_input_past_a_sheets_limits_is_refused_before_the_model_is_loaded() {
    let sandbox = Sandbox::new();
    let keys = (0..16_382).map(|index| format!(",{index}"));
    for (name, content, expected) in [
        (
            "in.txt",
            "a\n".repeat(1 << 20),
            "has 1048576 records, and a sheet holds 1048575",
        ),
        (
            "in.txt",
            format!("a\n{}", "😀".repeat(16_384)),
            r#"the column "text" of record 2 is longer"#,
        ),
        (
            "in.csv",
            format!("text{}\na", String::from_iter(keys)),
            "and a sheet holds 16384",
        ),
    ] {
        sandbox.write_file(name, content);
        let flags = [
            "--model",
            "absent.gguf",
            "--input",
            name,
            "--output",
            "out.xlsx",
        ];
        sandbox
            .run_extract(ENUM_SCHEMA, &flags)
            .assert_failure(2, expected);
    }
}

#[test]
fn an_oversized_cell_of_a_stream_continues_after_the_last_column() {
    let (sandbox, cell) = (Sandbox::new(), "x😀".repeat(25_000));
    let command = sandbox.create_extract_command(ENUM_SCHEMA, &["-i", "-", "-o", "out.xlsx"]);
    ProcessOutput::from_command(command, json!({"text": "a", "log": cell}).to_string())
        .assert_status(0);
    let row = read_rows(&sandbox, "out.xlsx").remove(1);
    assert!(
        row[4]
            .text
            .ends_with(r#"continued after the last column: ["log"]"#)
    );
    assert_eq!([1, 5, 6].map(|index| &*row[index].text).concat(), cell);
}
