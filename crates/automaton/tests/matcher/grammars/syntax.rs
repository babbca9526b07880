//! The meaning of each construct of GBNF and Lark, and of the ready grammars.

use std::path::Path;

use maskwright_core::Grammar;

use super::Engines;

#[test]
fn gbnf_has_escapes_classes_repeats_and_comments() {
    let source = "\u{feff}# comment\r\nroot ::= \"\\x41\\u00e9\\U0001F6B2\\\"\" [^a-c\\]-]{2} . ( # inside\r\n\
                  my-rule\r\n | \"\" ) |\r\n  \"z\"{2,} \"y\"{,2}\r\nmy-rule ::= \"old\"\r\nmy-rule ::= \"new\"+?";
    Engines::parse(source).assert_language(
        &["Aé🚲\"d上\n", "Aé🚲\"dd.newnew", "zzzyy"],
        &["Aé🚲\"d-.", "Aé🚲\"d].", "Aé🚲\"dd.old", "z", "zzyyy"],
    );
}

#[test]
fn gbnf_allows_every_split_of_a_text() {
    let engines = Engines::parse(
        "root ::= word \"ing\" space word\nword ::= [a-z]+\nspace ::= ([ \\n] space)?",
    );
    engines.assert_language(&["singing \n a", "kings"], &["ing a", "sing"]);
}

#[test]
fn lark_has_terminals_ranges_repeats_and_aliases() {
    let source = r#"
        %llguidance {}
        ?start: "on"i PAIR~2 [","] -> pairs  // comment
              # another
              | ("x".."z")~1..2 /^k+$/i{2} _rest
        _rest: | "\x41\u00e9\ud83d\udeb2"
        PAIR: LOWER N{1,2}
        %import common.LCASE_LETTER -> LOWER
        %import common.DIGIT -> N
    "#;
    Engines::parse(source).assert_language(
        &["oNa1b22,", "ONa1b2", "xzkK", "ykkAé🚲"],
        &["ona1", "ona1b222", "xyzkk", "xk"],
    );
}

#[test]
fn each_common_terminal_has_its_usual_meaning() {
    let cases = [
        ("CNAME", "_a1", "1a"),
        ("CPP_COMMENT", "// a", "//\n"),
        ("CR", "\r", "\n"),
        ("C_COMMENT", "/* a **/", "/* */ */"),
        ("DECIMAL", "1.", "1"),
        ("DIGIT", "1", "12"),
        ("ESCAPED_STRING", r#""a\"""#, r#""a\""#),
        ("FLOAT", "1e5", "15"),
        ("HEXDIGIT", "F", "g"),
        ("INT", "007", "-1"),
        ("LCASE_LETTER", "a", "A"),
        ("LETTER", "A", "é"),
        ("LF", "\n", "\r"),
        ("NEWLINE", "\r\n\n", "\r"),
        ("NUMBER", ".5e-1", "."),
        ("SH_COMMENT", "# a", "#\n"),
        ("SIGNED_FLOAT", "-1.5", "-1"),
        ("SIGNED_INT", "+1", "+"),
        ("SIGNED_NUMBER", "-1", "--1"),
        ("SQL_COMMENT", "-- a", "- a"),
        ("UCASE_LETTER", "A", "a"),
        ("WORD", "aB", "a1"),
        ("WS", " \n\t", ""),
        ("WS_INLINE", " \t", "\n"),
        ("_EXP", "e-1", "e"),
    ];
    for (name, valid, invalid) in cases {
        Engines::parse(&format!("start: {name}\n%import common.{name}"))
            .assert_language(&[valid], &[invalid]);
    }
}

#[test]
fn ignored_text_separates_terminals_and_the_longest_match_wins() {
    let source = "start: \"let\" CNAME \"be\" INT \";\"?\n%import common (CNAME, INT, WS, SH_COMMENT)\n%ignore WS\n%ignore SH_COMMENT\n";
    Engines::parse(source).assert_language(
        &[
            "let x be 1",
            "let x # note\n be\n1 ;",
            "let x be 1 ",
            "letx be1",
        ],
        &[
            "let xbe 1",
            "let x #be 1",
            " let x be 1",
            "let x be 1; ",
            "let x be 1 2",
        ],
    );
    let leading = format!("%llguidance {{\"allow_initial_skip\": true}}\n{source}");
    Engines::parse(&leading).assert_language(&[" let x be 1"], &[" "]);
}

#[test]
fn the_longest_match_never_creates_a_dead_end() {
    Engines::parse("start: /[a-z]+/ \"x\"").assert_language(&["ax"], &["a"]);
    Engines::parse("start: /.+/ \"end\"\n%ignore \" \"").assert_language(&["the end"], &["the"]);
}

#[test]
fn json_values_follow_their_schemas() {
    let source = r#"start: "<" %json {"properties": {"n": {"maximum": 9}}, "type": "object"} ">" | %json {"type": "integer"} "0""#;
    Engines::parse(source).assert_language(
        &["<{}>", "<{ \"n\": 9, \"s\": \"}>\" }>", "10", "-120"],
        &["<{\"n\": 10}>", "<{} >", "<[]>", "0", "1 0"],
    );
}

#[test]
fn the_ready_grammars_accept_their_examples() {
    let cases: [(&str, &[&str], &[&str]); 4] = [
        (
            "select.lark",
            &[
                "SELECT c.name, count(*) AS total FROM customers c LEFT JOIN orders o ON o.id = c.id\nwhere c.city in ('Oslo', 'O''x') group by 1 ORDER BY total DESC LIMIT 5;",
            ],
            &[
                "SELECT nameFROM users",
                "SELECTname",
                "SELECT * FROM",
                "DELETE FROM users",
                "SELECT 1; SELECT 2",
            ],
        ),
        (
            "arithmetic.gbnf",
            &["(12.5 + 3) * -2 ^ 4", "7"],
            &["1 +", "(1", "01"],
        ),
        (
            "csv.gbnf",
            &["a,b\n\"x,\"\"y\"\"\",\n"],
            &["a", "a,\"b", "a,b\n\n"],
        ),
        (
            "tool-call.lark",
            &["Thought: look it up\nAction: search {\"query\": \"Oslo\", \"limit\": 3}"],
            &["Thought: done\nAction: answer {\"query\": \"Oslo\"}"],
        ),
    ];
    for (name, valid, invalid) in cases {
        let path = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("../../grammars")
            .join(name);
        Engines::new(Grammar::from_file(&path, None).unwrap()).assert_language(valid, invalid);
    }
}
