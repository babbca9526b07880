//! The terminals of `%import common`.

macro_rules! float {
    () => {
        r"(?:(?:[0-9]+\.[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?|[0-9]+[eE][+-]?[0-9]+)"
    };
}

macro_rules! number {
    () => {
        r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
    };
}

/// Each name with its regex, in alphabetical order.
pub(super) const COMMON_TERMINALS: [(&str, &str); 25] = [
    ("CNAME", "[A-Z_a-z][0-9A-Z_a-z]*"),
    ("CPP_COMMENT", "//.*"),
    ("CR", r"\r"),
    ("C_COMMENT", r"/\*(?:[^*]|\*+[^*/])*\*+/"),
    ("DECIMAL", r"[0-9]+\.[0-9]*|\.[0-9]+"),
    ("DIGIT", "[0-9]"),
    ("ESCAPED_STRING", r#""(?:[^"\\]|\\.)*""#),
    ("FLOAT", float!()),
    ("HEXDIGIT", "[0-9A-Fa-f]"),
    ("INT", "[0-9]+"),
    ("LCASE_LETTER", "[a-z]"),
    ("LETTER", "[A-Za-z]"),
    ("LF", r"\n"),
    ("NEWLINE", r"(?:\r?\n)+"),
    ("NUMBER", number!()),
    ("SH_COMMENT", "#.*"),
    ("SIGNED_FLOAT", concat!("[+-]?", float!())),
    ("SIGNED_INT", "[+-]?[0-9]+"),
    ("SIGNED_NUMBER", concat!("[+-]?", number!())),
    ("SQL_COMMENT", "--.*"),
    ("UCASE_LETTER", "[A-Z]"),
    ("WORD", "[A-Za-z]+"),
    ("WS", r"[\t\n\f\r ]+"),
    ("WS_INLINE", r"[\t ]+"),
    ("_EXP", "[eE][+-]?[0-9]+"),
];
