//! No record is lost, joined or invented when a table or a JSON array is parsed.

use std::io::{BufRead, BufReader, Write};

use serde_json::{Value, json};

use crate::support::{ENUM_SCHEMA, ProcessOutput, Sandbox, get_column, parse_csv};

const STRAY_QUOTES: &str = include_str!("files/stray-quotes.tsv");
const CELL_NAMED_TEXT: &str = include_str!("files/cell-named-text.csv");
const ARRAY: &str = include_str!("files/array.json");

/// Passes `content` as the file `input`, or on stdin for `-`.
fn run_input(sandbox: &Sandbox, input: &str, content: &str, flags: &[&str]) -> ProcessOutput {
    if input != "-" {
        sandbox.write_file(input, content);
    }
    let files = ["--input", input, "--output", "out.csv", "--overwrite"];
    ProcessOutput::from_command(
        sandbox.create_extract_command(ENUM_SCHEMA, &[&files, flags].concat()),
        content,
    )
}

/// The input's cells, as the output repeats them.
#[track_caller]
fn read_cells(sandbox: &Sandbox, input: &str, content: &str, flags: &[&str]) -> Value {
    run_input(sandbox, input, content, flags).assert_status(0);
    let rows = parse_csv(&sandbox.read_file("out.csv"));
    let stage_index = rows[0].iter().position(|name| name == "stage").unwrap();
    json!(Vec::from_iter(
        rows[1..].iter().map(|row| &row[..stage_index])
    ))
}

#[test]
fn stray_quotes_that_join_rows_are_refused() {
    let sandbox = Sandbox::new();
    for input in ["in.tsv", "-"] {
        let run = run_input(&sandbox, input, STRAY_QUOTES, &["--input-format", "tsv"]);
        run.assert_failure(2, "line 4: a quote opens a cell that ends on line 11");
    }
    for content in [
        &STRAY_QUOTES.replace('\t', ","),
        &STRAY_QUOTES.replace('\t', ";").replace('\n', "\r\n"),
        "id\ttext\na\t\"Best\nb\t55\"\n",
        "id\ttext\r\na\t\"Best\r\nb\t55\"",
        "id,text\n1,\"Best, they say\n2,Rain\n3,55\"\n",
        "text\tlabel\n\"Best\t\n\nRain\t\n55\"\tx\n",
        "id,text,note\n1,\"Best,x\n2,Rain,\n3,TV,55\"\n",
    ] {
        run_input(&sandbox, "in.csv", content, &[]).assert_failure(2, "look like separate rows");
    }
}

#[test]
fn the_quoting_flag_resolves_ambiguous_quotes() {
    let sandbox = Sandbox::new();
    let literal = read_cells(&sandbox, "in.tsv", STRAY_QUOTES, &["--quoting", "none"]);
    assert_eq!(literal.as_array().unwrap().len(), 12);
    assert_eq!(literal[2], json!(["3", "\"Best pizza in Rome, they say"]));
    let standard = read_cells(&sandbox, "in.tsv", STRAY_QUOTES, &["--quoting", "standard"]);
    assert_eq!(standard.as_array().unwrap().len(), 5);
}

#[test]
fn a_quoted_cell_keeps_its_line_breaks() {
    let sandbox = Sandbox::new();
    let texts = [
        "Hi Bob,\nthanks, Ann",
        "Hi,\n\nIt rains, again.\nRegards,",
        "Receipt\nTea,10.00\nCake,20.00",
        "Items:\nTea\t10\nCake\t20",
        "你好\n上海,下雨",
    ];
    for (delimiter, is_text_first) in [(",", false), (",", true), ("\t", false), (";", false)] {
        let mut table = vec![["id".to_owned(), "text".to_owned()]];
        table.extend(
            (1..)
                .zip(texts)
                .map(|(id, text)| [format!("{id}"), text.to_owned()]),
        );
        if is_text_first {
            table.iter_mut().for_each(|row| row.reverse());
        }
        let mut builder = csv::WriterBuilder::new();
        let mut writer = builder
            .delimiter(delimiter.as_bytes()[0])
            .from_writer(Vec::new());
        table
            .iter()
            .for_each(|row| writer.write_record(row).unwrap());
        let content = String::from_utf8(writer.into_inner().unwrap()).unwrap();
        assert_eq!(
            read_cells(&sandbox, "in.csv", &content, &[]),
            json!(table[1..])
        );
    }
}

#[test]
fn a_cell_that_resembles_rows_is_read_where_the_file_disambiguates_it() {
    let sandbox = Sandbox::new();
    let table = "item,price\nTea,10\nCake,20\nPie,5\nJam,3";
    for (template, text) in [
        ("name,text\nAnn,\"{}\"\n", table),
        ("name\ttext\nAnn\t\"{}\"\n", &table.replace(',', "\t")),
        ("name\ttext\nAnn\t\"{}\"\n", "Agenda\n\tbudget\n\thiring"),
        ("name,text\r\nAnn,\"{}\"\r\n", "12 Main St\nSalem,OR"),
        (
            "name;text\r\nAnn;\"{}\"",
            "To\nbo@example.com;cy@example.com",
        ),
    ] {
        let cells = read_cells(&sandbox, "in.csv", &template.replace("{}", text), &[]);
        assert_eq!(cells, json!([["Ann", text]]));
    }
}

/// Rows end with CRLF, as Python's `csv` module and Excel write them.
#[test]
fn random_tables_of_a_csv_writer_are_read_unchanged() {
    const FRAGMENTS: [&str; 14] = [
        "Rain", "text", "id", "12", "上海", " ", ",", ", ", ";", "\t", "|", "\"", "\n", "\n",
    ];
    let sandbox = Sandbox::new();
    for seed in 0..48 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut header = vec!["text", "type", "name", "Full address"];
        header.truncate(random.usize(1..=4));
        random.shuffle(&mut header);
        let quote_styles = [csv::QuoteStyle::Necessary, csv::QuoteStyle::Always];
        let mut writer = csv::WriterBuilder::new()
            .delimiter(random.choice(*b",;\t|").unwrap())
            .quote_style(random.choice(quote_styles).unwrap())
            .terminator(csv::Terminator::CRLF)
            .from_writer(Vec::new());
        writer.write_record(&header).unwrap();
        let mut create_cell = || {
            let fragments = (0..random.usize(..8)).map(|_| random.choice(FRAGMENTS).unwrap());
            // The prefix keeps the row from being blank, and the cell from being escaped.
            format!("a{}", String::from_iter(fragments))
        };
        let table =
            Vec::from_iter((0..20).map(|_| Vec::from_iter(header.iter().map(|_| create_cell()))));
        for row in &table {
            writer.write_record(row).unwrap();
        }
        let content = String::from_utf8(writer.into_inner().unwrap()).unwrap();
        let cells = read_cells(&sandbox, "in.csv", &content, &[]);
        assert_eq!(cells, json!(table), "seed {seed}");
    }
}

#[test]
fn a_multiline_cell_of_the_only_column_gets_a_notice() {
    let sandbox = Sandbox::new();
    for input in ["in.csv", "-"] {
        let run = run_input(&sandbox, input, "text\n\"Best\n55\"\nRain\n", &[]).assert_status(0);
        run.assert_stderr_contains("line 2 starts a quoted cell of several lines")
            .assert_stderr_contains("2 records");
    }
}

#[test]
fn a_quote_that_encloses_part_of_a_cell_is_text() {
    let sandbox = Sandbox::new();
    let content = "id\ttext\n1\t\"Best pizza\" in Rome\n2\t\"Quoted\" \n";
    assert_eq!(
        read_cells(&sandbox, "in.tsv", content, &[]),
        json!([["1", "\"Best pizza\" in Rome"], ["2", "Quoted"]])
    );
    for (content, message) in [
        ("id,text\n1,\"truncated", "line 2: a quote opens a cell"),
        (
            "id\ttext\tnote\n1\t\"Best\tsay \"hi\"\n",
            "line 2: a stray quote joins cells",
        ),
        (
            "id,text\n```\n",
            "line 2: the row ends before the column \"text\"",
        ),
    ] {
        run_input(&sandbox, "in.csv", content, &[]).assert_failure(2, message);
    }
}

#[test]
fn spaces_after_delimiters_are_padding_if_the_header_has_them() {
    let sandbox = Sandbox::new();
    let padded = "id, \"text\"\n1, \"Rain, or\nsun\"\n2, Snow\n";
    assert_eq!(
        read_cells(&sandbox, "in.csv", padded, &[]),
        json!([["1", "Rain, or\nsun"], ["2", "Snow"]])
    );
    let cells = read_cells(&sandbox, "in.csv", "id,text\n1, Snow\n", &[]);
    assert_eq!(cells, json!([["1", " Snow"]]));
}

#[test]
fn a_data_cell_is_not_taken_for_the_header() {
    let sandbox = Sandbox::new();
    for (content, columns) in [
        (CELL_NAMED_TEXT, r#"["id", "type", "body"]"#),
        (
            &CELL_NAMED_TEXT.replace('\n', "\n\n"),
            r#"["id", "type", "body"]"#,
        ),
        (
            "Title,,\n,type,body\n0,text,Rain\n",
            r#"["", "type", "body"]"#,
        ),
        (
            "id\tbody\n1\tcall, text, email\n2\ta\n",
            r#"["id", "body"]"#,
        ),
        ("id,body\n1,\"a\ntext\nb\"\n", r#"["id", "body"]"#),
        ("body\nRain\ntext\nSnow\n", r#"["body"]"#),
    ] {
        let run = run_input(&sandbox, "in.csv", content, &[]);
        run.assert_failure(2, &format!("has the columns {columns}"));
    }
    let cells = read_cells(&sandbox, "in.csv", CELL_NAMED_TEXT, &["--column", "body"]);
    assert_eq!(cells.as_array().unwrap().len(), 4);
}

#[test]
fn the_header_line_flag_resolves_an_ambiguous_header() {
    let sandbox = Sandbox::new();
    let content = "Exported by,Ann\nname,text\nBo,Rain\n";
    run_input(&sandbox, "in.csv", content, &[]).assert_failure(2, "--header-line 2");
    let cells = read_cells(&sandbox, "in.csv", content, &["--header-line", "2"]);
    assert_eq!(cells, json!([["Bo", "Rain"]]));
    run_input(&sandbox, "in.csv", content, &["--header-line", "9"])
        .assert_failure(2, "no row starts on line 9");
    run_input(&sandbox, "in.txt", content, &["--header-line", "2"])
        .assert_failure(2, "not a CSV or TSV");
}

#[test]
fn a_piped_header_is_not_a_record() {
    let sandbox = Sandbox::new();
    for content in [
        "id,text\na,Rain\n",
        "\"ID\"\t\"Text\"\ra\tRain",
        "id, text\na, Rain",
    ] {
        assert_eq!(
            read_cells(&sandbox, "-", content, &[]),
            json!([["a", "Rain"]])
        );
    }
    assert_eq!(
        read_cells(&sandbox, "-", "text\na, b\n", &[]),
        json!([["a, b"]])
    );
    for (content, message) in [
        ("id,body\na,Rain\n", r#"has the columns ["id", "body"]"#),
        (
            "Ticket number, text\na, Rain\n",
            "could be a table's header or a text",
        ),
        ("Title\nid,text\na,Rain\n", "line 2 is a table's header"),
        ("```json\n[\n\"Rain\"\n]\n```", "line 2 starts a JSON array"),
    ] {
        run_input(&sandbox, "-", content, &[]).assert_failure(2, message);
    }
}

#[test]
fn piped_prose_stays_plain_text() {
    let sandbox = Sandbox::new();
    for line in [
        "Please call, text, or write to me",
        "[INFO] started",
        "[ ] buy milk",
    ] {
        assert_eq!(read_cells(&sandbox, "-", line, &[]), json!([["1", line]]));
    }
    let cells = read_cells(&sandbox, "-", "id,text", &["--input-format", "txt"]);
    assert_eq!(cells, json!([["1", "id,text"]]));
}

#[test]
fn a_json_array_has_one_record_per_item() {
    let sandbox = Sandbox::new();
    let minified = serde_json::from_str::<Value>(ARRAY).unwrap().to_string();
    let objects = ARRAY.replace(['[', ']'], "").replace("},", "}");
    let windows = format!("\u{feff}\r\n{}", ARRAY.replace('\n', "\r\n"));
    let expected = json!([["1", "Rain in Rome?"], ["2", "Snow in Oslo?"]]);
    for input in ["in.json", "-"] {
        for content in [ARRAY, &minified, &objects, &windows] {
            assert_eq!(
                read_cells(&sandbox, input, content, &[]),
                expected,
                "{content}"
            );
        }
        let strings = read_cells(&sandbox, input, r#"["a\"],{", "b\\"]"#, &[]);
        assert_eq!(strings, json!([["a\"],{"], ["b\\"]]));
        run_input(&sandbox, input, "[]", &[])
            .assert_status(0)
            .assert_stderr_contains("0 records");
    }
}

#[test]
fn an_item_without_text_does_not_stop_the_others() {
    let sandbox = Sandbox::new();
    sandbox.write_file("in.json", "[\"a\",\n5 , \"b\"]");
    let results = sandbox
        .run_extract(ENUM_SCHEMA, &["--input", "in.json"])
        .assert_status(1)
        .parse_stdout();
    assert_eq!(
        get_column(&results, "stage"),
        json!(["accepted", "empty", "accepted"])
    );
    assert!(results[1]["errors"].to_string().contains("line 2, item 2"));
}

#[test]
fn a_malformed_json_array_is_refused_with_its_line() {
    let sandbox = Sandbox::new();
    for (content, message) in [
        ("[\"a\",\n]", "line 2: expected an item after the comma"),
        ("[\"a\"\n\"b\"]", "line 2: expected \",\" or \"]\""),
        ("[\"a\",\n\"b\"", "found the end of the input"),
        ("[\"a\"]\n[\"b\"]", "line 2: expected the end of the input"),
        (
            "[\"a\",\n{\"text\": \"b},\n{\"text\": \"c}]",
            "line 2, item 2: ",
        ),
        ("// note\n[]", "line 1: expected a JSON array"),
        ("", "line 1: expected a JSON array"),
    ] {
        run_input(&sandbox, "in.json", content, &[]).assert_failure(2, message);
    }
}

#[test]
fn a_json_array_is_streamed() {
    let sandbox = Sandbox::new();
    let mut child = sandbox
        .create_extract_command(ENUM_SCHEMA, &["--input", "-"])
        .spawn()
        .unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let results = BufReader::new(child.stdout.take().unwrap()).lines();
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        results
            .map(Result::unwrap)
            .try_for_each(|it| sender.send(it))
    });
    for (separator, id) in [('[', "a"), (',', "b")] {
        write!(stdin, r#"{separator}{{"id": "{id}", "text": "Rain"}}"#).unwrap();
        let result = receiver
            .recv_timeout(std::time::Duration::from_secs(60))
            .unwrap();
        assert_eq!(serde_json::from_str::<Value>(&result).unwrap()["id"], id);
    }
    write!(stdin, "]").unwrap();
    drop(stdin);
    assert!(child.wait().unwrap().success());
}
