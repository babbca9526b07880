//! Encodings, line endings and delimiters do not change the records. An ambiguous file is refused.

use crate::support::{ENUM_SCHEMA, Sandbox, parse_csv};

const CANONICAL_CSV: &str = "id,text\n1,\"上海, \"\"rain\"\"\nor sun?\"\n2,Oslo; snow\n";

/// The ids and texts that the program read, as its CSV output repeats them.
fn read_records(
    sandbox: &Sandbox,
    name: &str,
    content: impl AsRef<[u8]>,
    flags: &[&str],
) -> Vec<[String; 2]> {
    sandbox.write_file(name, content);
    let files = ["--input", name, "--output", "out.csv", "--overwrite"];
    sandbox
        .run_extract(ENUM_SCHEMA, &[&files, flags].concat())
        .assert_status(0);
    let rows = parse_csv(&sandbox.read_file("out.csv")).into_iter().skip(1);
    rows.map(|row| [row[0].clone(), row[1].clone()]).collect()
}

fn encode_as_utf16(text: &str) -> Vec<u8> {
    let with_bom = format!("\u{feff}{text}");
    with_bom.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let sandbox = Sandbox::new();
    let expected = [["1", "上海, \"rain\"\nor sun?"], ["2", "Oslo; snow"]];
    let semicolons = "id;text\n1;\"上海, \"\"rain\"\"\nor sun?\"\n2;\"Oslo; snow\"\n";
    let variants: [(&str, Vec<u8>); 10] = [
        ("in.csv", CANONICAL_CSV.into()),
        (
            "我的 表格.CSV",
            format!("\u{feff}{}", CANONICAL_CSV.trim_end()).into(),
        ),
        ("in.csv", CANONICAL_CSV.replace('\n', "\r\n").into()),
        ("in.csv", CANONICAL_CSV.replace('\n', "\r").into()),
        ("in.csv", encode_as_utf16(CANONICAL_CSV)),
        ("in.csv", semicolons.into()),
        (
            "in.tsv",
            semicolons
                .replace(";\"", "\t\"")
                .replace(";t", "\tt")
                .into(),
        ),
        (
            "in.csv",
            format!("Tickets, March\n,\n\n{CANONICAL_CSV}\n,\n").into(),
        ),
        ("in.csv", format!("sep=;\n{semicolons}").into()),
        (
            "in.csv",
            CANONICAL_CSV.replace("id,text", " ID , Text").into(),
        ),
    ];
    for (name, content) in variants {
        let content_text = String::from_utf8_lossy(&content).into_owned();
        assert_eq!(
            read_records(&sandbox, name, content, &[]),
            expected,
            "{content_text:?}"
        );
    }
    let gbk = b"id,\xc4\xda\xc8\xdd\n1,\xc9\xcf\xba\xa3\n";
    let flags = ["--encoding", "gbk", "--column", "内容"];
    assert_eq!(
        read_records(&sandbox, "in.csv", gbk, &flags),
        [["1", "上海"]]
    );
}

#[test]
fn lines_read_the_same_however_they_were_saved() {
    let sandbox = Sandbox::new();
    let json = "{\"id\": 1, \"text\": \"上海\"}\n{\"id\": 2, \"text\": \"b\"}";
    for (name, canonical) in [("in.jsonl", json), ("in.txt", "上海\nb")] {
        let spaced = format!(
            "\u{feff}\r\n{}\r\n \r\n",
            canonical.replace('\n', "\r\n\r\n")
        );
        for content in [canonical.into(), spaced.into(), encode_as_utf16(canonical)] {
            assert_eq!(
                read_records(&sandbox, name, content, &[]),
                [["1", "上海"], ["2", "b"]]
            );
        }
    }
}

#[test]
fn the_only_column_keeps_its_commas() {
    let records = read_records(
        &Sandbox::new(),
        "in.csv",
        "Question\nRain, or sun?\n\"a\nb\"\nc\n",
        &[],
    );
    let texts: Vec<&str> = records.iter().map(|row| &*row[0]).collect();
    assert_eq!(texts, ["Rain, or sun?", "a\nb", "c"]);
}

#[test]
fn an_ambiguous_file_is_refused_with_its_line() {
    let sandbox = Sandbox::new();
    let cases: [(&[u8], &str); 10] = [
        (b"id,text\n1,\xc9\xcf\xba\xa3\n", "line 2: not UTF-8 text"),
        (b"id,text\n1,a\0\n", "remove its NUL characters"),
        (b"i\0d\0,\0t\0\n\0", "line 1: not UTF-8 text"),
        (
            b"id,text\n1,a\n2,\"b\n3,c\n",
            "line 3: a quote opens a cell",
        ),
        (
            b"id,text\r\n1,\"b\r\n2,say \"c\" now\r\n",
            "line 2: a quote opens a cell",
        ),
        (b"id,text\n1,a,b\n", "line 2: 3 cells under a header of 2"),
        (
            b"Title\nid,body\n1,a\n2,b\n",
            r#"line 2 has the columns ["id", "body"]"#,
        ),
        (b"Text,TEXT\na,b\n", "two columns are named"),
        (b"id\n1\n", "no column \"text\""),
        (b"", "there is no header"),
    ];
    for (content, message) in cases {
        sandbox.write_file("in.csv", content);
        let run = sandbox.run_extract(ENUM_SCHEMA, &["--input", "in.csv"]);
        run.assert_stderr_contains("in.csv: ")
            .assert_failure(2, message);
    }
}

#[test]
fn a_column_that_was_named_must_exist() {
    let sandbox = Sandbox::new();
    sandbox.write_file("in.csv", CANONICAL_CSV);
    sandbox.write_records("in.jsonl", 2);
    for input in ["in.csv", "in.jsonl"] {
        for flag in ["--column", "--id-column"] {
            sandbox
                .run_extract(ENUM_SCHEMA, &["--input", input, flag, "key"])
                .assert_failure(2, "no column \"key\"");
        }
    }
}
