use maskwright_normalize::{find_times, parse_date_time, parse_time};

use crate::{assert_table, create_conventions, format_result, join};

#[test]
fn parses_a_whole_time_or_refuses_it() {
    let table = r#"
        14:30 => 14:30:00+02:00
        12am => 00:00:00+02:00
        noon UTC => 12:00:00Z
        3pm EST => 15:00:00-05:00
        3 p.m. Pacific Time => 15:00:00-07:00
        half past three in the afternoon => 15:30:00+02:00
        a quarter to five => 04:45:00+02:00
        4 50 in the morning => 04:50:00+02:00
        0930 hrs => 09:30:00+02:00
        14h30 => 14:30:00+02:00
        下午三点半 => 15:30:00+02:00
        中午1点 => 13:00:00+02:00
        八点零五分 => 08:05:00+02:00
        下午3点 CST => 15:00:00+08:00
        3pm CST => the time zone "CST" is ambiguous; write its UTC offset or IANA name instead
        下午3点 IST => the time zone "IST" is ambiguous; write its UTC offset or IANA name instead
        25:61 => the time "25:61" does not exist
        3 => "3" is not a time"#;
    assert_table(table, |text| {
        format_result(parse_time(text, &create_conventions()))
    });
}

#[test]
fn parses_a_whole_date_time_or_refuses_it() {
    let table = r#"
        北京时间 2024-03-06 14:30 => 2024-03-06T14:30:00+08:00
        2024-03-06T14:30:00.250Z => 2024-03-06T14:30:00.25Z
        20240306T143000-0500 => 2024-03-06T14:30:00-05:00
        Wed, 6 Mar 2024 14:30:00 -0600 (CST) => 2024-03-06T14:30:00-06:00
        Wed Mar  6 14:30:00 UTC 2024 => 2024-03-06T14:30:00Z
        3pm New York time on July 4 => 2022-07-04T15:00:00-04:00
        tomorrow evening at 8 => 2022-03-16T20:00:00+02:00
        tonight at 8:30 => 2022-03-15T20:30:00+02:00
        Friday at midnight => 2022-03-19T00:00:00+02:00
        明晚8点 => 2022-03-16T20:00:00+02:00
        明天晚上12点 => 2022-03-17T00:00:00+02:00
        今天早上8点 => 2022-03-15T08:00:00+02:00
        今晚上8点 => 2022-03-15T20:00:00+02:00
        2024-03-10 02:30 America/New_York => the local time 2024-03-10T02:30:00 does not exist in America/New_York, where a clock change skips it
        2024-11-03 01:30 ET => the local time 2024-11-03T01:30:00 occurs twice in America/New_York because of a clock change; write its UTC offset
        2024-03-06 14:30 Asia/Nowhere => the time zone "Asia/Nowhere" is not in the time zone database; write its UTC offset instead
        2024-03-06 => "2024-03-06" is not a date with a time"#;
    assert_table(table, |text| {
        format_result(parse_date_time(text, &create_conventions()))
    });
}

#[test]
fn finds_times_with_their_other_reading() {
    let table = "
        open 09:00-10:00 daily => 09:00:00 10:00:00|22:00:00
        from 3 to 5pm => 15:00:00 17:00:00
        11:00 - 1:30pm => 11:00:00 13:30:00
        下午3点到5点 => 15:00:00 17:00:00
        三点半见 => 03:30:00|15:30:00
        快一点，一共三点五公里，有三点建议 =>
        won 3:2, paid 12.30 =>";
    assert_table(table, |text| {
        let mentions = find_times(text, &create_conventions()).into_iter();
        join(
            mentions.map(|mention| join(mention.value.into_iter().chain(mention.alternative), "|")),
            " ",
        )
    });
}
