use maskwright_normalize::{DateKind, find_dates, parse_date};

use crate::{assert_table, create_conventions, format_result, join};

fn format_values(text: &str) -> String {
    let mentions = find_dates(text, &create_conventions()).into_iter();
    join(mentions.map(|mention| format_result(mention.value)), " ")
}

#[test]
fn parses_a_whole_date_or_refuses_it() {
    let table = r#"
        the third of May => 2022-05-03
        Saturday 3 December => 2022-12-03
        Friday 29th => 2022-04-29
        29th => 2022-03-29
        14号 => 2022-04-14
        25/12 => 2022-12-25
        April twelve => 2022-04-12
        Monday 28 => 2022-03-28
        March 11 => 2022-03-11
        January 5 => 2023-01-05
        29 February => 2024-02-29
        May 3 next year => 2023-05-03
        the 5th of next month => 2022-04-05
        May\n17, 2010 => 2010-05-17
        first day of June, two thousand and eleven => 2011-06-01
        25/12/42 => 2042-12-25
        25/12/43 => 1943-12-25
        Sat 03/04/2021 => 2021-04-03
        tonight => 2022-03-15
        the day after tomorrow => 2022-03-17
        in three days => 2022-03-18
        in a month's time => 2022-04-15
        two weeks ago => 2022-03-01
        a week from Monday => 2022-03-28
        Tuesday => 2022-03-22
        this Tuesday => 2022-03-15
        this Friday => 2022-03-18
        next Friday => 2022-03-25
        next Monday => 2022-03-21
        last Friday => 2022-03-11
        Friday of last week => 2022-03-11
        大后天 => 2022-03-18
        下周三 => 2022-03-23
        下下周一 => 2022-03-28
        星期五 => 2022-03-18
        三天后 => 2022-03-18
        下个月5号 => 2022-04-05
        明年3月5日 => 2023-03-05
        2024年3月6日（周三） => 2024-03-06
        2024-13-05 => the date "2024-13-05" does not exist
        31/02/18 => the date "31/02/18" does not exist
        February 30 => the date "February 30" does not exist
        2021年2月29日 => the date "2021年2月29日" does not exist
        03/04/2021 => the date "03/04/2021" is ambiguous: it can be 2021-03-04 or 2021-04-03
        May 2021 => "May 2021" is not a date
        May 3-7 => "May 3-7" is not a date
        29 => "29" is not a date"#;
    assert_table(table, |text| {
        format_result(parse_date(text, &create_conventions()))
    });
}

#[test]
fn the_ends_of_a_range_complete_each_other() {
    let table = "
        from the 3rd to the 7th of May => 2022-05-03 2022-05-07
        from the 28th to the 3rd of May => 2022-04-28 2022-05-03
        17 - 19 July for 9 pax => 2022-07-17 2022-07-19
        May 3-7 => 2022-05-03 2022-05-07
        May 3-17, 2021 => 2021-05-03 2021-05-17
        3 May-10 May => 2022-05-03 2022-05-10
        28 Dec to 3 Jan 2020 => 2019-12-28 2020-01-03
        28 Dec 2019 to 3 Jan => 2019-12-28 2020-01-03
        Stay 16th to 2nd for 8 adults => 2022-03-16 2022-04-02
        Sunday to Wednesday => 2022-03-20 2022-03-23
        Friday 3 to Sunday 5 June => 2022-06-03 2022-06-05
        Sat-Sun => 2022-03-19 2022-03-20
        from now until next Tuesday => 2022-03-15 2022-03-22
        arriving 3 May and leaving on the 7th => 2022-05-03 2022-05-07
        25/03/2020-26/03/2020 => 2020-03-25 2020-03-26
        4月1号到5号 => 2022-04-01 2022-04-05
        4月1-5日 => 2022-04-01 2022-04-05
        下周一到周三 => 2022-03-21 2022-03-23";
    assert_table(table, format_values);
}

#[test]
fn neighbouring_numbers_are_not_part_of_a_date() {
    let table = r"
        3 May 10 people => 2022-05-03
        May 3 and 4 adults => 2022-05-03
        28 MAR 18:24 => 2022-03-28
        28 MAR 18 18:24 => 2018-03-28
        Friday 9 to 5 => 2022-03-18
        Friday 10 am => 2022-03-18
        Friday 2 adults => 2022-03-18
        5 May 10 am => 2022-05-05
        10:30 May 5 => 2022-05-05
        Room 12 March 5, 2021 => 2021-03-05
        3 May 1500 guests => 2022-05-03
        for two weeks from Monday => 2022-03-21
        查一下周三的天气 => 2022-03-16";
    assert_table(table, format_values);
}

#[test]
fn other_things_are_not_dates() {
    let table = r"
        It costs 12.10 or $5.12 =>
        version 1.2.10, v10.11.12, 192.168.1.10 =>
        Call 03-6259-6498 or (415) 555-0199 =>
        Add 1/2 cup, from 3/4 of it, open 24/7, rated 10/10 =>
        These 3 may be late, and may 2 people come? =>
        We march 5 miles =>
        He sat in the sun =>
        the 3rd floor on 5th Avenue =>
        She finished 2nd in the race =>
        Invoice #20180305 =>
        MAY\n12.00 =>
        每周三去中山路5号，坐3号线，然后天气好 =>
        农历三月五日 =>";
    assert_table(table, format_values);
}

#[test]
fn gives_the_other_readings() {
    let table = "
        May 3 => 2021-05-03
        March 11 => 2023-03-11
        Friday => 2022-03-11
        next Friday => 2022-03-18
        the 29th => 2022-01-29
        25/12/40 => 1940-12-25
        3 May 2021 =>";
    let format_alternatives = |text: &str| {
        join(
            &find_dates(text, &create_conventions())[0].alternatives,
            " ",
        )
    };
    assert_table(table, format_alternatives);
}

#[test]
fn describes_a_mention() {
    let text = "é 3 May 2021 at 3pm; May 3; the 29th; 明天; next Friday";
    let mentions = find_dates(text, &create_conventions());
    let described = mentions
        .iter()
        .map(|mention| (&text[mention.range.clone()], mention.kind));
    let expected = [
        ("3 May 2021", DateKind::Full),
        ("May 3", DateKind::Yearless),
        ("29th", DateKind::DayOnly),
        ("明天", DateKind::Relative),
        ("next Friday", DateKind::Weekday),
    ];
    assert_eq!(described.collect::<Vec<_>>(), expected);
    assert_eq!(
        &text[mentions[0].get_range_with_time()],
        "3 May 2021 at 3pm"
    );
}
