//! Workbooks as input, and texts of several columns.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use maskwright::record_io::{Input, InputOptions};
use rust_xlsxwriter::{ExcelDateTime, Format, Workbook, XlsxError};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::support::{ENUM_SCHEMA, Sandbox};

const TICKETS_CSV: &str = "id,opened,team,subject,body\n\
    00042,2021-03-05,billing,Refund,\"Line 1\nline 2\"\n\
    007,2021-03-05 14:30:00,billing,,=1+1\n";

/// Each record's id, text and cells.
fn read_records(path: &Path, sheet: Option<&str>) -> Result<Vec<String>, String> {
    let options = InputOptions {
        text_columns: vec!["subject".to_owned(), "body".to_owned()],
        sheet: sheet.map(str::to_owned),
        ..InputOptions::default()
    };
    let mut input = Input::open(path, &options).map_err(|error| error.to_string())?;
    let records = std::iter::from_fn(|| input.read_record().unwrap());
    Ok(records
        .map(|it| format!("{} {:?} {:?}", it.id, it.text.unwrap(), it.cells))
        .collect())
}

/// The table of [`TICKETS_CSV`] from cell B3, with a title, a header of two rows and an empty row.
fn create_tickets() -> Result<Workbook, XlsxError> {
    let (mut workbook, plain) = (Workbook::new(), Format::new());
    let format = |code| Format::new().set_num_format(code);
    let sheet = workbook.add_worksheet().set_name("Tickets")?;
    sheet.merge_range(0, 1, 0, 5, "Tickets, March", &plain)?;
    for (column, name) in (1..).zip(["id", "opened", "team"]) {
        sheet.merge_range(2, column, 3, column, name, &plain)?;
    }
    sheet.merge_range(2, 4, 2, 5, "Message", &plain)?;
    sheet.write_row(3, 4, ["subject", "body"])?;
    sheet.write_with_format(4, 1, 42, &format("00000"))?;
    sheet.write_with_format(
        4,
        2,
        ExcelDateTime::from_ymd(2021, 3, 5)?,
        &format("d/m/yy"),
    )?;
    sheet.merge_range(4, 3, 6, 3, "billing", &plain)?;
    sheet.write_row(4, 4, ["Refund", "Line 1\r\nline 2"])?;
    sheet.write(6, 1, "007")?.write(6, 5, "=1+1")?;
    let opened = ExcelDateTime::parse_from_str("2021-03-05T14:30:00")?;
    sheet.write_with_format(6, 2, opened, &format("d/m/yy h:mm"))?;
    Ok(workbook)
}

fn write_ods_tickets(path: &Path) {
    let text = |text: &str| {
        let paragraphs = text.replace('\n', "</text:p><text:p>");
        format!(
            r#"<table:table-cell office:value-type="string"><text:p>{paragraphs}</text:p></table:table-cell>"#
        )
    };
    let date = |value| {
        format!(r#"<table:table-cell office:value-type="date" office:date-value="{value}"/>"#)
    };
    let id = r#"<table:table-cell office:value-type="float" office:value="42"><text:p>00042</text:p></table:table-cell>"#;
    let team = text("billing").replacen(' ', r#" table:number-rows-spanned="2" "#, 1);
    let rows = [
        text("Tickets"),
        "<table:table-cell/>".to_owned(),
        ["id", "opened", "team", "subject", "body"]
            .map(text)
            .concat(),
        [
            id,
            &date("2021-03-05"),
            &team,
            &text("Refund"),
            &text("Line 1\nline 2"),
        ]
        .concat(),
        text("007")
            + &date("2021-03-05T14:30:00")
            + "<table:covered-table-cell/><table:table-cell/>"
            + &text("=1+1"),
    ];
    let rows = rows
        .map(|row| format!("<table:table-row>{row}</table:table-row>"))
        .concat();
    let mut archive = ZipWriter::new(File::create(path).unwrap());
    for (name, content) in [
        ("mimetype", "application/vnd.oasis.opendocument.spreadsheet"),
        ("META-INF/manifest.xml", "<manifest:manifest/>"),
        (
            "content.xml",
            &format!(r#"<table:table table:name="Tickets">{rows}</table:table>"#),
        ),
    ] {
        archive
            .start_file(name, SimpleFileOptions::default())
            .unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    }
    archive.finish().unwrap();
}

#[test]
fn a_workbook_has_the_records_of_its_clean_table() {
    let sandbox = Sandbox::new();
    sandbox.write_file("in.csv", TICKETS_CSV);
    create_tickets()
        .unwrap()
        .save(sandbox.get_path("in.xlsx"))
        .unwrap();
    write_ods_tickets(&sandbox.get_path("in.ods"));
    let expected = read_records(&sandbox.get_path("in.csv"), None).unwrap();
    assert!(expected[0].starts_with(r#""00042" "subject: Refund\nbody: Line 1\nline 2" "#));
    assert!(expected[1].starts_with(r#""007" "body: =1+1" "#));
    for name in ["in.xlsx", "in.ods"] {
        assert_eq!(
            read_records(&sandbox.get_path(name), None).unwrap(),
            expected,
            "{name}"
        );
    }
}

#[test]
fn several_sheets_of_data_are_listed() {
    let (sandbox, mut workbook) = (Sandbox::new(), create_tickets().unwrap());
    let path = sandbox.get_path("in.xlsx");
    workbook.add_worksheet();
    workbook
        .add_worksheet()
        .write_column(0, 0, ["Read me", "An export."])
        .unwrap();
    workbook
        .add_worksheet()
        .set_hidden(true)
        .write_column(0, 0, ["a", "b"])
        .unwrap();
    workbook.save(&path).unwrap();
    assert_eq!(read_records(&path, None).unwrap().len(), 2);

    let sheet = workbook.add_worksheet().set_name("Teams").unwrap();
    sheet
        .write_row_matrix(0, 0, [["team", "lead"], ["billing", "Ada"]])
        .unwrap();
    workbook.save(&path).unwrap();
    assert_eq!(read_records(&path, Some("tickets")).unwrap().len(), 2);
    let error = read_records(&path, None).unwrap_err();
    assert!(
        error.ends_with(r#"the sheets ["Tickets", "Teams"] all have data; name one with --sheet"#)
    );
    assert!(
        read_records(&path, Some("March"))
            .unwrap_err()
            .contains(r#"no sheet "March""#)
    );
}

#[test]
fn an_unusable_workbook_or_cell_names_its_cause() {
    let (sandbox, mut workbook) = (Sandbox::new(), create_tickets().unwrap());
    let sheet = workbook.worksheet_from_index(0).unwrap();
    sheet
        .write_formula(
            7,
            5,
            rust_xlsxwriter::Formula::new("=NA()").set_result("#N/A"),
        )
        .unwrap();
    workbook.save(sandbox.get_path("in.xlsx")).unwrap();
    let run = sandbox.run_extract(ENUM_SCHEMA, &["--input", "in.xlsx", "--column", "body"]);
    let error = run.assert_status(1).parse_stdout()[2]["errors"][0]["message"].to_string();
    assert!(
        error.contains("line 8") && error.contains("#N/A"),
        "{error}"
    );

    sandbox.write_file("text.xlsx", TICKETS_CSV);
    sandbox.write_file("in.csv", "Tickets,,\nid,subject,body\n1,a,b\n");
    for (flags, expected) in [
        (
            "-i text.xlsx",
            "text.xlsx: not a readable .xlsx or .ods workbook",
        ),
        ("-i in.xlsx", r#"no column "text""#),
        (
            "-i in.csv",
            r#"line 2 has the columns ["id", "subject", "body"]"#,
        ),
        (
            "-i in.csv --column body --column title",
            r#"no column "title""#,
        ),
        ("-i in.csv --sheet Tickets", "is not a workbook"),
    ] {
        sandbox
            .run_extract(ENUM_SCHEMA, &Vec::from_iter(flags.split(' ')))
            .assert_failure(2, expected);
    }
}

#[test]
fn several_keys_of_json_make_a_text() {
    let (sandbox, lines) = (
        Sandbox::new(),
        "{\"subject\": \"a\", \"body\": 1}\n{\"body\": \"b\"}",
    );
    sandbox.write_file("in.jsonl", lines);
    let records = read_records(&sandbox.get_path("in.jsonl"), None).unwrap();
    assert!(
        records[0].starts_with(r#"1 "subject: a\nbody: 1""#)
            && records[1].starts_with(r#"2 "body: b""#)
    );
    sandbox.write_file("in.jsonl", lines.replace("subject", "title"));
    let error = read_records(&sandbox.get_path("in.jsonl"), None).unwrap_err();
    assert!(error.contains(r#"no column "subject""#), "{error}");
}
