//! Seeded property tests: a random value, written in each spelling, is parsed back exactly. Only an
//! ambiguous spelling may be refused.

use fastrand::Rng;
use maskwright_normalize::jiff::Span;
use maskwright_normalize::jiff::civil::{Date, date, time};
use maskwright_normalize::{
    Conventions, DateError, DateOrder, DecimalMark, Error, Number, find_dates, find_document_date,
    find_numbers, find_times, get_field_scale, parse_date, parse_date_time, parse_number,
    parse_time,
};

use crate::create_conventions;

const CASE_COUNT: usize = 100;

fn write_english(value: i64) -> String {
    let small: Vec<_> = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen".split(' ').collect();
    let tens: Vec<_> = "twenty thirty forty fifty sixty seventy eighty ninety"
        .split(' ')
        .collect();
    let (head, scale, separator) = match value {
        ..20 => return small[value as usize].to_owned(),
        20..100 => (tens[value as usize / 10 - 2].to_owned(), 10, "-"),
        _ => {
            let scales = [
                (1_000_000_000, "billion"),
                (1_000_000, "million"),
                (1000, "thousand"),
                (100, "hundred"),
            ];
            let (scale, name) = scales.into_iter().find(|scale| value >= scale.0).unwrap();
            (
                format!("{} {name}", write_english(value / scale)),
                scale,
                if value % scale < 100 { " and " } else { " " },
            )
        }
    };
    match value % scale {
        0 => head,
        rest => format!("{head}{separator}{}", write_english(rest)),
    }
}

fn write_english_ordinal(value: i64) -> String {
    let cardinal = write_english(value);
    let endings = [
        ("one", "first"),
        ("two", "second"),
        ("three", "third"),
        ("ve", "fth"),
        ("eight", "eighth"),
        ("nine", "ninth"),
        ("y", "ieth"),
        ("", "th"),
    ];
    endings
        .iter()
        .find_map(|(from, to)| Some(format!("{}{to}", cardinal.strip_suffix(from)?)))
        .unwrap()
}

fn write_chinese(value: i64) -> String {
    fn write(value: i64) -> String {
        let units = [
            (100_000_000, '亿'),
            (10_000, '万'),
            (1000, '千'),
            (100, '百'),
            (10, '十'),
        ];
        let Some((scale, unit)) = units.into_iter().find(|unit| value >= unit.0) else {
            return translate(&value.to_string(), "0123456789", "零一二三四五六七八九");
        };
        let head = format!("{}{unit}", write(value / scale));
        match value % scale {
            0 => head,
            rest if rest < scale / 10 => format!("{head}零{}", write(rest)),
            rest => head + &write(rest),
        }
    }
    let numeral = write(value);
    numeral
        .strip_prefix("一十")
        .map_or(numeral.clone(), |rest| format!("十{rest}"))
}

fn translate(text: &str, from: &str, to: &str) -> String {
    let map = |character| {
        from.chars()
            .zip(to.chars())
            .find(|pair| pair.0 == character)
            .map_or(character, |pair| pair.1)
    };
    text.chars().map(map).collect()
}

fn write_full_width(text: &str) -> String {
    translate(text, "0123456789.,:/-", "０１２３４５６７８９．，：／－")
}

/// Puts `separator` before the last three digits, and then before each `group_length` digits.
fn write_grouped(value: i64, separator: &str, group_length: usize) -> String {
    let mut digits = value.to_string();
    for index in (1..digits.len().saturating_sub(2))
        .rev()
        .step_by(group_length)
    {
        digits.insert_str(index, separator);
    }
    digits
}

/// Generates up to 12 digits, many of them zero.
fn generate_integer(rng: &mut Rng) -> i64 {
    (0..rng.usize(1..=12)).fold(0, |value, _| value * 10 + rng.i64(-5..10).max(0))
}

fn generate_date(rng: &mut Rng, years: std::ops::Range<i16>) -> Date {
    date(rng.i16(years), 1, 1) + Span::new().days(rng.i32(0..365))
}

#[track_caller]
fn assert_number(spelling: &str, expected: &Number, conventions: &Conventions) {
    assert_eq!(
        parse_number(spelling, conventions).as_ref(),
        Ok(expected),
        "{spelling}"
    );
    let text = format!("Größe: {spelling}; done");
    let mentions = find_numbers(&text, conventions);
    let found: Vec<_> = mentions
        .iter()
        .map(|mention| (&text[mention.range.clone()], &mention.value))
        .collect();
    assert_eq!(found, [(spelling, expected)]);
}

#[track_caller]
fn assert_date(spelling: &str, expected: Date, conventions: &Conventions) {
    assert_eq!(
        parse_date(spelling, conventions),
        Ok(expected),
        "{spelling}"
    );
    let text = format!("Größe 2, date: {spelling}; 3 rooms");
    let mentions = find_dates(&text, conventions);
    let found: Vec<_> = mentions
        .into_iter()
        .map(|mention| (&text[mention.range], mention.value))
        .collect();
    assert_eq!(found, [(spelling, Ok(expected))]);
}

#[test]
fn integers_round_trip() {
    let (mut rng, conventions) = (Rng::with_seed(1), create_conventions());
    for _ in 0..CASE_COUNT {
        let value = generate_integer(&mut rng);
        let (english, chinese) = (write_english(value), write_chinese(value));
        let mut spellings = vec![
            value.to_string(),
            format!("00{value}"),
            format!("{value}th"),
            write_grouped(value, ",", 3),
            english
                .replace(" and ", " ")
                .replace('-', " ")
                .to_uppercase(),
            write_english_ordinal(value),
            format!("{english} ({value})"),
            english,
            translate(
                &chinese,
                "一二三四五六七八九十百千",
                "壹贰叁肆伍陆柒捌玖拾佰仟",
            ) + "元整",
            chinese.replace("二千", "两千"),
            chinese,
        ];
        if (10_000..100_000_000).contains(&value) && value % 10_000 >= 1000 {
            spellings.push(format!("{}万{}", value / 10_000, value % 10_000));
        }
        for spelling in spellings {
            assert_number(&spelling, &value.into(), &conventions);
        }
    }
}

#[test]
fn amounts_round_trip() {
    let (mut rng, conventions) = (Rng::with_seed(2), create_conventions());
    let styles = [
        ("", '.', 3),
        (",", '.', 3),
        (",", '.', 2),
        (".", ',', 3),
        ("", ',', 3),
        (" ", ',', 3),
        ("\u{a0}", ',', 3),
        ("\u{202f}", '.', 3),
        ("\u{2009}", ',', 3),
        ("'", '.', 3),
        ("’", '.', 3),
    ];
    let affixes = [
        ("", "", 0),
        ("$", "", 0),
        ("EUR ", "", 0),
        ("RM", "", 0),
        ("", " €", 0),
        ("", " CHF", 0),
        ("", "元", 0),
        ("", "%", 0),
        ("", "k", 3),
        ("£", "m", 6),
        ("", "bn", 9),
        ("$", " million", 6),
        ("", " crore", 7),
        ("", "万", 4),
        ("¥", "亿元", 8),
    ];
    for _ in 0..CASE_COUNT {
        let (integer, cents) = (generate_integer(&mut rng), rng.i64(0..100));
        for (separator, mark, group_length) in styles {
            let digits = format!(
                "{}{mark}{cents:02}",
                write_grouped(integer, separator, group_length)
            );
            let (prefix, suffix, power) = rng.choice(affixes).unwrap();
            let value = Number::from(integer * 100 + cents).scale(power - 2);
            let amount = format!("{prefix}{digits}{suffix}");
            assert_number(&amount, &value, &conventions);
            assert_number(&write_full_width(&amount), &value, &conventions);
            for negative in [
                format!("-{amount}"),
                format!("\u{2212}{amount}"),
                format!("({amount})"),
            ] {
                assert_number(&negative, &value.negate(), &conventions);
            }
        }
        let value = Number::from(integer % 1000 * 100 + cents).scale(-2);
        let english = [integer % 1000, cents / 10, cents % 10].map(write_english);
        let chinese = [integer % 1000, cents / 10, cents % 10].map(write_chinese);
        assert_number(
            &format!("{} point {} {}", english[0], english[1], english[2]),
            &value,
            &conventions,
        );
        assert_number(
            &format!("{}点{}{}", chinese[0], chinese[1], chinese[2]),
            &value,
            &conventions,
        );
    }
}

#[test]
fn an_ambiguous_mark_follows_the_conventions() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..CASE_COUNT {
        let value = rng.i64(1000..1_000_000);
        let (integer, fraction) = (Number::from(value), Number::from(value).scale(-3));
        for (decimal_mark, mark, separator) in [
            (None, ".", ","),
            (Some(DecimalMark::Point), ".", ","),
            (Some(DecimalMark::Comma), ",", "."),
        ] {
            let conventions = Conventions {
                decimal_mark,
                ..create_conventions()
            };
            assert_number(&write_grouped(value, separator, 3), &integer, &conventions);
            assert_number(&write_grouped(value, mark, 3), &fraction, &conventions);
        }
    }
}

#[test]
fn unambiguous_dates_round_trip() {
    let (mut rng, conventions) = (Rng::with_seed(4), create_conventions());
    let full = "%F|%Y/%-m/%-d|%Y.%m.%d|%Y%m%d|%d %b %Y|%d %^b %Y|%-d %B, %Y|%B %-d, %Y|%b. %-dth, %Y|%A, %B %-d %Y|%a %-d %b %Y|%d-%b-%Y|%d%^b%Y|%Y-%b-%d|%-dth day of %B, %Y|ORDINAL of %B %Y|%Y年%-m月%-d日|%Y 年 %m 月 %d 号|CHINESE_YEAR年CHINESE";
    let two_digit = "%d-%b-%y|%d %^b %y|%d/%b/%y|%d%^b%y|%b %-d '%y|%b-%d-%y|%y年%-m月%-d日";
    let yearless = "%B %-d|%-d %b|%-dth of %B|%B the ORDINAL|%A %-d %B|%-m月%-d号|CHINESE";
    for _ in 0..CASE_COUNT {
        let upcoming = conventions.today + Span::new().days(rng.i32(-30..330));
        for (formats, value) in [
            (full, generate_date(&mut rng, 1900..2100)),
            (two_digit, generate_date(&mut rng, 1969..2043)),
            (yearless, upcoming),
        ] {
            let (month, day) = (i64::from(value.month()), i64::from(value.day()));
            for format in formats.split('|') {
                let spelling = value
                    .strftime(format)
                    .to_string()
                    .replace("May.", "May")
                    .replace("ORDINAL", &write_english_ordinal(day))
                    .replace(
                        "CHINESE_YEAR",
                        &translate(
                            &value.year().to_string(),
                            "0123456789",
                            "〇一二三四五六七八九",
                        ),
                    )
                    .replace(
                        "CHINESE",
                        &format!("{}月{}日", write_chinese(month), write_chinese(day)),
                    );
                assert_date(&spelling, value, &conventions);
                assert_date(
                    &write_full_width(&spelling.replace(',', "")),
                    value,
                    &conventions,
                );
            }
        }
    }
}

#[test]
fn an_all_digit_date_is_refused_only_if_its_order_is_unknown() {
    let mut rng = Rng::with_seed(5);
    let formats = [
        (
            DateOrder::Dmy,
            "%d/%m/%Y|%-d.%-m.%Y|%d-%m-%y|%-d/%-m/%y|%d.%m.%y",
        ),
        (DateOrder::Mdy, "%m/%d/%Y|%-m/%-d/%y|%m-%d-%Y"),
        (DateOrder::Ymd, "%y/%m/%d|%y-%m-%d"),
    ];
    for _ in 0..CASE_COUNT {
        let value = generate_date(&mut rng, 1969..2043);
        for (order, formats) in formats {
            for format in formats.split('|') {
                let spelling = value.strftime(format).to_string();
                assert_date(
                    &spelling,
                    value,
                    &Conventions {
                        date_order: Some(order),
                        ..create_conventions()
                    },
                );
                // A two-digit year comes first only by convention.
                if order == DateOrder::Ymd {
                    continue;
                }
                let is_ambiguous = value.day() <= 12 && value.day() != value.month();
                match parse_date(&spelling, &create_conventions()) {
                    Err(Error::Date(DateError::Ambiguous { readings, .. })) => {
                        assert!(is_ambiguous && readings.contains(&value), "{spelling}")
                    }
                    result => assert!(!is_ambiguous && result == Ok(value), "{spelling}"),
                }
            }
        }
    }
}

#[test]
fn relative_dates_round_trip() {
    let mut rng = Rng::with_seed(6);
    for _ in 0..CASE_COUNT {
        let today = generate_date(&mut rng, 2000..2050);
        let conventions = Conventions {
            today,
            ..create_conventions()
        };
        let (count, weekday) = (rng.i64(2..100), rng.usize(0..7));
        let (english, chinese) = (write_english(count), write_chinese(count));
        let this_week = weekday as i64 - i64::from(today.weekday().to_monday_zero_offset());
        let english_name = (today + Span::new().days(this_week)).strftime("%A");
        let chinese_name = "一二三四五六日".chars().nth(weekday).unwrap();
        let cases = [
            (format!("in {count} days"), count),
            (format!("{english} days from now"), count),
            (format!("{english} weeks ago"), -7 * count),
            (format!("{chinese}天后"), count),
            (format!("{count}周前"), -7 * count),
            (format!("this {english_name}"), this_week.rem_euclid(7)),
            (format!("next {english_name}"), this_week + 7),
            (format!("last {english_name}"), this_week.rem_euclid(7) - 7),
            (format!("上个星期{chinese_name}"), this_week - 7),
            (format!("下周{chinese_name}"), this_week + 7),
        ];
        for (spelling, days) in cases {
            assert_date(&spelling, today + Span::new().days(days), &conventions);
        }
    }
}

#[test]
fn times_and_date_times_round_trip() {
    let (mut rng, conventions) = (Rng::with_seed(7), create_conventions());
    let formats = "%H:%M|%H:%M:%S|%-I:%M %p|%I:%M:%S%P|%-I.%M%P|%Hh%M|%H%M hrs|%-H点%M分%S秒|PERIOD%-I:%M|PERIODCHINESE";
    let zones = [
        ("", "+02:00"),
        (" UTC", "Z"),
        (" +05:45", "+05:45"),
        (" -0330", "-03:30"),
        (" UTC+8", "+08:00"),
        (" (GMT-03:00)", "-03:00"),
        (" EST", "-05:00"),
        (" Asia/Tokyo", "+09:00"),
        ("（北京时间）", "+08:00"),
    ];
    for _ in 0..CASE_COUNT {
        let day = generate_date(&mut rng, 1970..2100);
        for format in formats.split('|') {
            let value = time(
                rng.i8(0..24),
                rng.i8(0..60),
                if format.contains("%S") {
                    rng.i8(0..60)
                } else {
                    0
                },
                0,
            );
            let period = ["凌晨", "上午", "下午", "晚上"][value.hour() as usize / 6];
            let chinese = format!(
                "{}点{}分",
                write_chinese(i64::from(value.hour() + 11) % 12 + 1),
                write_chinese(value.minute().into())
            );
            let (zone, offset) = rng.choice(zones).unwrap();
            let spelling = value
                .strftime(format)
                .to_string()
                .replace("PERIOD", period)
                .replace("CHINESE", &chinese)
                + zone;
            let parsed = parse_time(&spelling, &conventions).map(|time| time.to_string());
            assert_eq!(parsed, Ok(format!("{value}{offset}")), "{spelling}");
            let expected = format!("{day}T{value}{offset}");
            let with_date = [
                "%F TIME",
                "%B %-d, %Y at TIME",
                "TIME on %-d %b %Y",
                "%Y年%-m月%-d日TIME",
            ];
            let spellings =
                with_date.map(|format| day.strftime(format).to_string().replace("TIME", &spelling));
            for spelling in spellings.iter().chain([&expected]) {
                let parsed = parse_date_time(spelling, &conventions).map(|time| time.to_string());
                assert_eq!(parsed.as_ref(), Ok(&expected), "{spelling}");
            }
        }
    }
}

#[test]
fn mentions_in_random_text_are_ordered_and_do_not_overlap() {
    let mut rng = Rng::with_seed(8);
    let fragments: Vec<_> = "0|1|5|12|31|234|2021|9999|20180305|99999999999999999999|.|,|-|/|:|(|)|'|$|%|+| | | | |\n|\u{a0}|\u{200b}|é|e|k|T|th|pm|May|Dec|Friday|next|to|of|the|at|in|a|and|half|one|twenty|hundred|trillion|point|years|week|ago|from|today|Date:|UTC|Asia|time|USD|年|月|日|号|点|三|十|零|万|亿|元|块|角|周|下|到|后|晚|第|５".split('|').collect();
    for _ in 0..20 * CASE_COUNT {
        let text: String = (0..rng.usize(1..16))
            .map(|_| *rng.choice(&fragments).unwrap())
            .collect();
        let today = rng
            .choice([Date::MIN, date(2022, 3, 15), Date::MAX])
            .unwrap();
        let conventions = Conventions {
            today,
            ..create_conventions()
        }
        .with_text_evidence(&text);
        let range_lists: [Vec<_>; 3] = [
            find_numbers(&text, &conventions)
                .into_iter()
                .map(|mention| mention.range)
                .collect(),
            find_dates(&text, &conventions)
                .iter()
                .map(|mention| mention.get_range_with_time())
                .collect(),
            find_times(&text, &conventions)
                .into_iter()
                .map(|mention| mention.range)
                .collect(),
        ];
        for ranges in range_lists {
            assert!(
                ranges.is_sorted_by(|first, second| first.end <= second.start),
                "{text:?}"
            );
            assert!(
                ranges
                    .into_iter()
                    .all(|range| text.get(range).is_some_and(|spelling| !spelling.is_empty())),
                "{text:?}"
            );
        }
        // These only must not panic.
        let _ = (
            find_document_date(&text, &conventions),
            get_field_scale(&text),
            parse_time(&text, &conventions),
        );
    }
}
