//! Converts between the text of a date or a time and a workbook's serial number of days.
//!
//! A workbook has no time zones. A UTC offset is stored as a literal at the end of the format code,
//! where a spreadsheet displays it.

use chrono::{NaiveDate, NaiveTime, TimeDelta, Timelike};

const MILLISECONDS_PER_DAY: f64 = 86_400_000.0;
/// The date of serial number 0, for the dates from [`FIRST_REGULAR_SERIAL`] on.
const EPOCH: NaiveDate = NaiveDate::from_ymd_opt(1899, 12, 30).unwrap();
/// 1 March 1900. Excel counts a 29 February before it, and other spreadsheets do not.
const FIRST_REGULAR_SERIAL: f64 = 61.0;
/// 1 January 10000.
const END_SERIAL: f64 = 2_958_466.0;
/// The serial number of 1 January 1904, the epoch of some workbooks.
const SERIAL_OF_1904: f64 = 1462.0;

/// The text of a cell with a date's or a time's `format_code`. `None` if it is out of range.
pub(super) fn format_serial(serial: f64, is_1904: bool, format_code: &str) -> Option<String> {
    let days = match serial {
        ..1.0 => serial,
        _ if is_1904 => serial + SERIAL_OF_1904,
        ..FIRST_REGULAR_SERIAL => serial + 1.0,
        _ => serial,
    };
    if !(0.0..END_SERIAL).contains(&days) {
        return None;
    }
    let elapsed = TimeDelta::milliseconds((days * MILLISECONDS_PER_DAY).round() as i64);
    let instant = EPOCH.and_time(NaiveTime::MIN) + elapsed;
    let (date, time) = (instant.date(), instant.time());
    let literals = format_code.replace(['"', '\\'], "");
    let offset = split_offset(&literals).1;
    Some(if serial < 1.0 {
        format!("{time}{offset}")
    } else if !offset.is_empty() {
        format!("{date}T{time}{offset}")
    } else if time != NaiveTime::MIN || literals.to_lowercase().contains("h:") {
        format!("{date} {time}")
    } else {
        date.to_string()
    })
}

/// Formats a duration as `hh:mm:ss`, with milliseconds if it has any.
pub(super) fn format_duration(days: f64) -> String {
    let milliseconds = (days.abs() * MILLISECONDS_PER_DAY).round() as u64;
    let (sign, seconds) = (if days < 0.0 { "-" } else { "" }, milliseconds / 1000);
    let (hours, minutes) = (seconds / 3600, seconds / 60 % 60);
    let text = format!("{sign}{hours:02}:{minutes:02}:{:02}", seconds % 60);
    match milliseconds % 1000 {
        0 => text,
        fraction => format!("{text}.{fraction:03}"),
    }
}

/// Formats an ISO 8601 duration such as `PT14H30M00S`, which is how `.ods` stores a time.
pub(super) fn format_iso_duration(text: &str) -> Option<String> {
    let (mut days, sign) = (0.0, if text.starts_with('-') { -1.0 } else { 1.0 });
    let components = text.trim_start_matches(['-', 'P']).replace('T', "");
    for component in components.split_inclusive(['D', 'H', 'M', 'S']) {
        let (number, unit) = component.split_at_checked(component.len() - 1)?;
        let units = [("D", 1.0), ("H", 24.0), ("M", 1440.0), ("S", 86_400.0)];
        days += number.parse::<f64>().ok()? / units.iter().find(|it| it.0 == unit)?.1;
    }
    Some(format_duration(sign * days))
}

/// Splits a trailing `Z` or `+hh:mm` from `text`.
fn split_offset(text: &str) -> (&str, &str) {
    let length = match text.as_bytes() {
        [.., b'Z'] => 1,
        [
            ..,
            b'+' | b'-',
            b'0'..=b'9',
            b'0'..=b'9',
            b':',
            b'0'..=b'9',
            b'0'..=b'9',
        ] => 6,
        _ => 0,
    };
    text.split_at(text.len() - length)
}

/// The serial number and format code that [`format_serial`] turns into `text`, if there are any.
pub(super) fn encode_temporal(text: &str) -> Option<(f64, String)> {
    let (local, offset) = split_offset(text);
    let (date, time) = match local.split_once(['T', ' ']) {
        Some((date, time)) => (Some(date), Some(time)),
        None if local.contains(':') => (None, Some(local)),
        None => (Some(local), None),
    };
    let (mut serial, mut codes) = (0.0, Vec::new());
    if let Some(date) = date {
        serial = (date.parse::<NaiveDate>().ok()? - EPOCH).num_days() as f64;
        codes.push("yyyy-mm-dd");
    }
    if let Some(time) = time {
        let time: NaiveTime = time.parse().ok()?;
        serial += (time - NaiveTime::MIN).num_milliseconds() as f64 / MILLISECONDS_PER_DAY;
        codes.push(match time.nanosecond() {
            0 => "hh:mm:ss",
            _ => "hh:mm:ss.000",
        });
    }
    let mut format_code = codes.join(" ");
    if !offset.is_empty() {
        format_code += &format!("\"{offset}\"");
    }
    (format_serial(serial, false, &format_code)? == text).then_some((serial, format_code))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_serial_number_is_formatted_in_iso_order() {
        for (serial, is_1904, format_code, expected) in [
            (44260.0, false, "d/m/yy", "2021-03-05"),
            (42798.0, true, "d/m/yy", "2021-03-05"),
            (44260.5, false, "d/m/yy", "2021-03-05 12:00:00"),
            (44260.0, false, "m/d/yy h:mm", "2021-03-05 00:00:00"),
            (0.604_166_666_666, false, "h:mm", "14:30:00"),
            (1.0, false, "d/m/yy", "1900-01-01"),
        ] {
            assert_eq!(
                format_serial(serial, is_1904, format_code).unwrap(),
                expected
            );
        }
        assert_eq!(format_iso_duration("PT38H30M00S").unwrap(), "38:30:00");
    }

    #[test]
    fn only_a_text_that_is_read_back_unchanged_is_a_serial_number() {
        for text in [
            "2021-03-05",
            "2021-03-05 00:00:00",
            "2021-03-05T14:30:00+08:00",
            "9999-12-31T23:59:59.999Z",
            "14:30:00-05:00",
        ] {
            assert!(encode_temporal(text).is_some(), "{text}");
        }
        for text in [
            "1899-12-31",
            "2021-3-5",
            "2021-02-30",
            "12:00:00.000001Z",
            "23:59:60Z",
        ] {
            assert_eq!(encode_temporal(text), None, "{text}");
        }
    }
}
