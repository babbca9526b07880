//! The specification's formats, as patterns.
//!
//! Some formats are not regular, and some would take thousands of states. Each of those has two
//! patterns: a subset, from which strings are generated, and a superset, outside which a string
//! surely fails the format. For the other formats the two are the same.

#[cfg(test)]
mod tests;

use maskwright_schema::Format;

/// The strings that match `pattern` and have at most `max_length` characters.
#[derive(Clone, Debug)]
pub(crate) struct Definition {
    /// An anchored ECMA-262 pattern.
    pub pattern: String,
    pub max_length: Option<u64>,
}

/// A subset of the strings that have the format.
pub(crate) fn get_definition(format: Format) -> Definition {
    let subset = |body: String, max_length| Definition {
        max_length,
        ..anchored(&body)
    };
    match format {
        Format::Date => anchored(DATE),
        Format::Time => subset(build_time_pattern(), None),
        Format::DateTime => subset(format!("{DATE}[Tt]{}", build_time_pattern()), None),
        Format::Duration => anchored(DURATION),
        Format::Email => subset(
            build_email_pattern("", &build_hostname_pattern()),
            Some(254),
        ),
        Format::IdnEmail => subset(
            build_email_pattern(r"\x80-\u{10FFFF}", &build_idn_hostname_pattern(".")),
            Some(254),
        ),
        Format::Hostname => subset(build_hostname_pattern(), Some(253)),
        Format::IdnHostname => subset(build_idn_hostname_pattern(".。．｡"), Some(253)),
        Format::Ipv4 => anchored(IPV4),
        Format::Ipv6 => anchored(&build_ipv6_pattern()),
        Format::Uri => anchored(&build_uri_pattern(false, "", "")),
        Format::UriReference => anchored(&build_uri_pattern(true, "", "")),
        Format::Iri => anchored(&build_uri_pattern(
            false,
            &build_ucschar_ranges(),
            PRIVATE_USE,
        )),
        Format::IriReference => anchored(&build_uri_pattern(
            true,
            &build_ucschar_ranges(),
            PRIVATE_USE,
        )),
        Format::UriTemplate => anchored(&build_uri_template_pattern()),
        Format::JsonPointer => anchored(POINTER),
        Format::RelativeJsonPointer => anchored(&format!(r"(?:0|[1-9]\d*)(?:#|{POINTER})")),
        Format::Regex => subset(build_regex_pattern(), None),
        Format::Uuid => anchored(&format!("{HEX}{{8}}(?:-{HEX}{{4}}){{3}}-{HEX}{{12}}")),
    }
}

/// A superset of the strings that have the format. Its complement is used where the format is
/// negated.
pub(crate) fn get_superset(format: Format) -> Definition {
    let time = || format!(r"{HOUR}:[0-5]\d:(?:[0-5]\d|60){FRACTION}{OFFSET}");
    let body = match format {
        Format::Time => time(),
        Format::DateTime => format!("{DATE}[Tt]{}", time()),
        Format::Email | Format::IdnEmail => "[^]+@[^@]+".into(),
        Format::Hostname => r"[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)*".into(),
        Format::IdnHostname => r"[A-Za-z0-9.\x80-\u{10FFFF}-]+".into(),
        Format::Regex => "[^]*".into(),
        _ => return get_definition(format),
    };
    anchored(&body)
}

fn anchored(body: &str) -> Definition {
    Definition {
        pattern: format!("^(?:{body})$"),
        max_length: None,
    }
}

const HEX: &str = "[0-9A-Fa-f]";
const POINTER: &str = "(?:/(?:[^~]|~[01])*)?";

const DATE: &str = concat!(
    r"(?:\d{4}-(?:(?:0[13578]|1[02])-(?:0[1-9]|[12]\d|3[01])",
    r"|(?:0[469]|11)-(?:0[1-9]|[12]\d|30)",
    r"|02-(?:0[1-9]|1\d|2[0-8]))",
    r"|(?:\d\d(?:0[48]|[2468][048]|[13579][26])|(?:[02468][048]|[13579][26])00)-02-29)",
);
const HOUR: &str = r"(?:[01]\d|2[0-3])";
const FRACTION: &str = r"(?:\.\d+)?";
const OFFSET: &str = r"(?:[Zz]|[+-](?:[01]\d|2[0-3]):[0-5]\d)";
const DURATION: &str = concat!(
    r"P(?:\d+W|\d+(?:Y(?:\d+M(?:\d+D)?)?|M(?:\d+D)?|D)",
    r"|(?:\d+(?:Y(?:\d+M(?:\d+D)?)?|M(?:\d+D)?|D))?T\d+(?:H(?:\d+M(?:\d+S)?)?|M(?:\d+S)?|S))",
);

/// A leap second falls at 23:59 UTC, so its offset follows from its local time. Only offsets in
/// whole and half hours are listed, since each one costs a row of states.
fn build_time_pattern() -> String {
    const DAY: u32 = 24 * 60;
    let clock = |minutes: u32| format!("{:02}:{:02}", minutes / 60, minutes % 60);
    let mut time = format!(
        r"(?:{HOUR}:[0-5]\d:[0-5]\d{FRACTION}{OFFSET}|23:59:60{FRACTION}(?:[Zz]|[+-]00:00)"
    );
    for east in (30..DAY).step_by(30) {
        time += &format!(
            r"|{}:60{FRACTION}(?:\+{}|-{})",
            clock(east - 1),
            clock(east),
            clock(DAY - east)
        );
    }
    time + ")"
}

const IPV4: &str =
    r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(?:\.(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)){3}";

/// Eight groups, where `::` stands for at least one and an IPv4 address for the last two.
fn build_ipv6_pattern() -> String {
    let group = format!("{HEX}{{1,4}}");
    let before = |max_count: usize| match max_count {
        0 => String::new(),
        _ => format!("(?:{group}(?::{group}){{0,{}}})?", max_count - 1),
    };
    let first_six: String = (0..=5)
        .map(|max_count| format!("|{}::(?:{group}:){{{}}}", before(max_count), 5 - max_count))
        .collect();
    format!(
        "(?:(?:(?:{group}:){{6}}{first_six})(?:{group}:{group}|{IPV4})|{}::{group}|{}::)",
        before(6),
        before(7)
    )
}

/// Hyphens in the third and fourth position mark Punycode, which no pattern can check.
fn build_label_pattern(longest: usize) -> String {
    let (edge, inner) = ("[A-Za-z0-9]", "[A-Za-z0-9-]");
    format!(
        "{edge}(?:(?:{inner}(?:{inner}|(?:{edge}{inner}|-{edge}){inner}{{0,{}}})?)?{edge})?",
        longest - 5
    )
}

fn build_hostname_pattern() -> String {
    format!(r"{0}(?:\.{0})*", build_label_pattern(63))
}

/// The limits of 63 and 253 bytes apply to the Punycode form. Ten of these letters stay under the
/// first, and four labels under the second.
fn build_idn_hostname_pattern(dots: &str) -> String {
    let letter = "[a-z0-9ß-öø-ÿά-ία-ωа-яёぁ-ゖァ-ヺー一-龥가-힣]";
    let label = format!("(?:{}|{letter}{{1,10}})", build_label_pattern(62));
    format!(
        "(?:{}|{label}(?:[{dots}]{label}){{0,3}})",
        build_hostname_pattern()
    )
}

/// `beyond_ascii` holds the ranges that a local part may use besides ASCII's.
fn build_email_pattern(beyond_ascii: &str, host: &str) -> String {
    let word = format!(r"[\w!#$%&'*+/=?^`{{|}}~{beyond_ascii}-]+");
    let plain = format!(r"[\t !#-\[\]-~{beyond_ascii}]");
    let quoted = format!(r#""(?:{plain}{{0,62}}|(?:{plain}|\\[!-~]){{0,31}})""#);
    format!(
        r"(?:(?=[^@]{{1,64}}@){word}(?:\.{word})*|{quoted})@(?:{host}|\[(?:{IPV4}|IPv6:{})\])",
        build_ipv6_pattern()
    )
}

const PRIVATE_USE: &str = r"\uE000-\uF8FF\u{F0000}-\u{FFFFD}\u{100000}-\u{10FFFD}";

/// RFC 3987's `ucschar`.
fn build_ucschar_ranges() -> String {
    let planes: String = (1..=13)
        .map(|plane| format!(r"\u{{{plane:X}0000}}-\u{{{plane:X}FFFD}}"))
        .collect();
    format!(r"\xA0-\uD7FF\uF900-\uFDCF\uFDF0-\uFFEF{planes}\u{{E1000}}-\u{{EFFFD}}")
}

/// RFC 3986, with the ranges that RFC 3987 adds everywhere and in the query.
fn build_uri_pattern(may_be_relative: bool, everywhere: &str, in_query: &str) -> String {
    let one = |more: &str| format!(r"(?:[\w.~!$&'()*+,;={everywhere}{more}-]|%{HEX}{{2}})");
    let (path, scheme) = (one(":@/"), "[A-Za-z][A-Za-z0-9+.-]*:");
    let literal = format!(
        r"\[(?:{}|[Vv]{HEX}+\.[\w.~!$&'()*+,;=:-]+)\]",
        build_ipv6_pattern()
    );
    let authority = format!(
        r"//(?:{}*@)?(?:{literal}|{}*)(?::\d*)?(?:/{path}*)?",
        one(":"),
        one("")
    );
    let rootless = format!("(?:{}{path}*)?", one(":@"));
    let start = match may_be_relative {
        false => format!("{scheme}(?:{authority}|/?{rootless})"),
        true => format!(
            "(?:(?:{scheme})?(?:{authority}|/{rootless})|{scheme}{rootless}|(?:{}+(?:/{path}*)?)?)",
            one("@")
        ),
    };
    format!(
        r"{start}(?:\?{}*)?(?:#{}*)?",
        one(&format!(":@/?{in_query}")),
        one(":@/?")
    )
}

/// RFC 6570, level 4.
fn build_uri_template_pattern() -> String {
    let name = format!(r"(?:\w|%{HEX}{{2}})+");
    let variable = format!(r"{name}(?:\.{name})*(?::[1-9]\d{{0,3}}|\*)?");
    format!(
        r#"(?:[^\0- "<>%\\^`{{|}}\x7F]|%{HEX}{{2}}|\{{[+#./;?&=,!@|]?{variable}(?:,{variable})*\}})*"#
    )
}

/// Patterns with groups nested up to three deep, and with ranges and counts that are trivially
/// ordered.
fn build_regex_pattern() -> String {
    let escape = r"\\(?:[dDsSwWnrtfv!-/:-@\[-^`{-~]|c[A-Za-z])";
    let range = r"a-[a-z]|A-[A-Z]|[01]-[1-9]|[b-z]-z|[B-Z]-Z|[2-9]-9|[ !]-~|\\u4[Ee]00-\\u9[Ff][0-9A-Fa-f]{2}";
    let class = format!(r"\[\^?(?:[^\\\]-]|{escape}|{range})*-?\]");
    let atom = format!(r"[^$(-+?\[-^{{-}}]|{escape}|{class}");
    let counts = r"\d{1,3},?|[01],[1-9]|2,[2-9]|3,[3-9]|4,[4-9]|5,[5-9]|6,[6-9]|7,[7-9]|8,[89]|\d,[1-9]\d{1,2}";
    let quantifier = format!(r"(?:(?:[*+?]|\{{(?:{counts})\}})\??)?");
    let sequence = |group: &str| {
        format!(
            r"(?:[$^|]|\\[bB]|(?:{atom}{group}){quantifier}|\(\?<?[=!](?:(?:{atom}){quantifier})*\))*"
        )
    };
    (0..3).fold(sequence(""), |inner, _| {
        sequence(&format!(r"|\((?:\?:)?{inner}\)"))
    })
}
