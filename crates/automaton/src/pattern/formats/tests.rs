use maskwright_schema::Format;
use serde_json::json;

use super::{Definition, get_definition, get_superset};
use crate::pattern::ast::Ast;
use crate::pattern::parse::{parse, tests::is_match};

fn language(definition: Definition) -> impl Fn(&str) -> bool {
    let ast = parse(&definition.pattern).unwrap();
    move |text| {
        definition
            .max_length
            .is_none_or(|max| text.chars().count() as u64 <= max)
            && is_match(&ast, text)
    }
}

fn validator(format: Format) -> impl Fn(&str) -> bool {
    let options = jsonschema::options().should_validate_formats(true);
    let validator = options.build(&json!({"format": format.name()})).unwrap();
    move |text| validator.is_valid(&json!(text))
}

/// Writes a string that the pattern matches but for its look-aheads. Favours the ends of ranges.
fn sample(ast: &Ast, rng: &mut fastrand::Rng, out: &mut String) {
    match ast {
        Ast::Char(character) => out.push(*character),
        Ast::Class(set) => {
            let range = rng.choice(set.ranges()).unwrap();
            let inside = rng.char(range.start()..=range.end());
            out.push([range.start(), range.end(), inside, inside][rng.usize(..4)]);
        }
        Ast::Concat(parts) => parts.iter().for_each(|part| sample(part, rng, out)),
        Ast::Either(branches) => {
            let index = if rng.bool() {
                rng.usize(..2)
            } else {
                rng.usize(..branches.len())
            };
            sample(&branches[index], rng, out);
        }
        Ast::Repeat { inner, min, max } => {
            let max_count = max.unwrap_or(min + 3);
            let count = if rng.u8(..4) == 0 {
                max_count
            } else {
                rng.u32(*min..=max_count.min(min + 3))
            };
            (0..count).for_each(|_| sample(inner, rng, out));
        }
        _ => {}
    }
}

fn mutate(text: &str, rng: &mut fastrand::Rng) -> String {
    let mut characters: Vec<char> = text.chars().collect();
    let at = rng.usize(..=characters.len());
    let new = rng
        .choice(characters.clone())
        .filter(|_| rng.bool())
        .unwrap_or_else(|| rng.char(' '..='¡'));
    let end = (at + rng.usize(..2)).min(characters.len());
    characters.splice(at..end, (rng.u8(..4) > 0).then_some(new));
    characters.into_iter().collect()
}

#[test]
fn each_format_lies_between_its_subset_and_its_superset() {
    let mut rng = fastrand::Rng::with_seed(7);
    for format in Format::ALL {
        let ast = parse(&get_definition(format).pattern).unwrap();
        let (inner, valid, outer) = (
            language(get_definition(format)),
            validator(format),
            language(get_superset(format)),
        );
        let mut generated = 0;
        for _ in 0..400 {
            let mut text = String::new();
            sample(&ast, &mut rng, &mut text);
            generated += usize::from(inner(&text));
            for _ in 0..3 {
                let (inner, valid) = (inner(&text), valid(&text));
                assert!(!inner || valid, "{format:?} allows {text:?}");
                assert!(!valid || outer(&text), "{format:?} lacks {text:?}");
                text = mutate(&text, &mut rng);
            }
        }
        assert!(generated > 200, "{format:?}");
    }
}

#[test]
fn date_patterns_follow_the_gregorian_calendar() {
    let (is_date, valid) = (
        language(get_definition(Format::Date)),
        validator(Format::Date),
    );
    let leap_days = (0..10_000).map(|year| format!("{year:04}-02-29"));
    let days =
        (0..14).flat_map(|month| (0..33).map(move |day| format!("2023-{month:02}-{day:02}")));
    for date in leap_days.chain(days) {
        assert_eq!(is_date(&date), valid(&date), "{date}");
    }
}

#[test]
fn format_subsets_accept_common_values() {
    for (format, text) in [
        (Format::DateTime, "2024-02-29T08:00:00.25+05:45"),
        (Format::DateTime, "2016-12-31T23:59:60Z"),
        (Format::Time, "07:59:60+08:00"),
        (Format::Email, "first.last+tag@mail.example-shop.co.uk"),
        (Format::Email, r#""two words"@[IPv6:fe80::1]"#),
        (Format::IdnEmail, "张伟@例子.中国"),
        (Format::Hostname, "a--b.eu-west-1.example.com"),
        (Format::IdnHostname, "www.münchen.de"),
        (Format::Regex, r"^(?!-)(?:[a-z0-9_-]{3,16}|(\d+\.)*\d+)$"),
    ] {
        assert!(language(get_definition(format))(text), "{text}");
    }
}

#[test]
fn a_hyphen_in_a_class_never_starts_a_range() {
    // After another character it would end one, which may be out of order.
    assert!(!validator(Format::Regex)("[x--~]"));
    assert!(!language(get_definition(Format::Regex))("[x--~]"));
}
