use maskwright_normalize::{Number, find_numbers, get_field_scale, parse_number};

use crate::{assert_table, create_conventions, format_result, join};

/// Writes each mention as its value and alternatives, with its parts in brackets.
fn format_mentions(text: &str) -> String {
    let mentions = find_numbers(text, &create_conventions())
        .into_iter()
        .map(|mention| {
            let readings = join(
                [&mention.value].into_iter().chain(&mention.alternatives),
                "|",
            );
            match join(mention.parts.iter().map(|part| &part.value), " ") {
                parts if parts.is_empty() => readings,
                parts => format!("{readings}[{parts}]"),
            }
        });
    join(mentions, " ")
}

#[test]
fn parses_a_whole_number_or_refuses_it() {
    let table = r#"
        0042 => 42
        .50 => 0.5
        RM.50 => 0.5
        Rs.50 => 50
        1.5e3 => 1500
        $1.2 million => 1200000
        US$ 5m => 5000000
        5m € => 5000000
        2.5bn => 2500000000
        12,- € => 12
        -$4.75 => -4.75
        $-4.75 => -4.75
        $(1,234.50) => -1234.5
        0.02- => -0.02
        15% => 15
        2½ => 2.5
        ¾ => 0.75
        twenty dollars and five cents => 20.05
        29th => 29
        a dozen => 12
        half a dozen => 6
        2 dozen => 24
        half a million => 500000
        a million and a half => 1500000
        two and a half => 2.5
        one point five million => 1500000
        a hundred and one => 101
        nineteen hundred => 1900
        one thousand, two hundred => 1200
        minus five => -5
        twenty-third => 23
        two (2) => 2
        ten thousand dollars ($10,000) => 10000
        1.2亿 => 120000000
        3.5万元 => 35000
        1亿2000万 => 120000000
        5千万 => 50000000
        两 => 2
        三万五 => 35000
        3万5 => 35000
        两百五 => 250
        一百零五 => 105
        一万零五十 => 10050
        十万 => 100000
        两万亿 => 2000000000000
        人民币壹万贰仟叁佰元陆角柒分 => 12300.67
        三块五 => 3.5
        负三点五 => -3.5
        百分之五十 => 50
        第三 => 3
        5m => "5m" is not a number
        3-5 => "3-5" is not a number
        1/2 => "1/2" is not a number
        1.2.3 => "1.2.3" is not a number
        2 adults => "2 adults" is not a number
        a => "a" is not a number
         => "" is not a number"#;
    assert_table(table, |text| {
        format_result(parse_number(text, &create_conventions()))
    });
}

#[test]
fn keeps_separate_numbers_apart() {
    let table = r"
        6, 6, 6 => 6 6 6
        6,6,2 => 6 6 2
        1.5,2.5 => 1.5 2.5
        415,230 => 415230|415.23
        100，200 => 100 200
        May 17,2010 => 17 2010
        2 100-page books => 2 100
        1\n234 => 1 234
        1 234 => 1234[1 234]
        3,5 => 3.5[3 5]
        0412 345 678 => 412 345 678
        3-5 or 5%-10% or 3天-5天 => 3 5 5 10 3 5
        COVID-19, 温度-5度 => 19 -5
        (415) 555-0199 => 415 555 199
        two (2) years => 2
        ten minus five => 10 5
        one two three => 1 2 3
        between one hundred and two hundred => 100 200
        two thousand and three thousand => 2000 3000
        No.5 and more...7 => 5 7
        三四个人，5千克 => 3 4 5
        我们一起去，十分感谢 =>
        Thanks for a nice day =>";
    assert_table(table, format_mentions);
}

#[test]
fn gives_the_other_readings() {
    let table = r"
        1.234 => 1.234|1234
        0.234 => 0.234
        $5-10 million in 2019 - 3 million => 5000000 10000000 2019 3000000
        a 5m cable => 5|5000000
        Net income: (500) => -500|500
        a loss of (1,234.50) in all => -1234.5|1234.5
        the fee ($500) is due => 500|-500
        (1) the first item => 1 1";
    assert_table(table, format_mentions);
}

#[test]
fn describes_a_mention() {
    let text = "第3: 2 RM 5.00, $1.2 million, ten percent";
    let mentions = find_numbers(text, &create_conventions());
    let spellings = mentions.iter().map(|mention| &text[mention.range.clone()]);
    assert_eq!(
        join(spellings, "|"),
        "第3|2|RM 5.00|$1.2 million|ten percent"
    );
    assert!(mentions[0].is_ordinal && !mentions[0].is_in_words);
    assert_eq!(mentions[3].unscaled_value, "1.2".parse().ok());
    assert!(mentions[4].is_in_words && mentions[4].is_percentage);
}

#[test]
fn json_numbers_have_one_canonical_spelling() {
    let table = "
        -0.0 => 0
        1.50E+2 => 150
        -12e-4 => -0.0012
        123456789012345678901234567890.10 => 123456789012345678901234567890.1
        01 =>
        1. =>
        +1 =>
        1e401 =>";
    assert_table(table, |text| join(text.parse::<Number>(), ""));
    assert_eq!("1.20e1".parse(), Ok(Number::from(12)));
    assert!(!Number::from(12).scale(-1).is_integer());
}

#[test]
fn a_field_names_its_scale() {
    let table = "
        revenue_millions => 6
        revenueInBillions => 9
        Revenue ($m) => 6
        revenue_usd_k => 3
        Sales in £'000 => 3
        金额（万元） => 4
        市值_亿 => 8
        revenue_usd =>
        height_m =>
        top_k =>
        parts_per_million =>
        Whether it exceeds 5 million =>
        千克 =>
        万科股价 =>";
    assert_table(table, |name| join(get_field_scale(name), ""));
}
