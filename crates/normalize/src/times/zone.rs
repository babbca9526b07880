//! Time zones: UTC offsets, abbreviations, IANA names and the names of cities and regions.

use std::collections::HashMap;
use std::sync::LazyLock;

use jiff::tz::{Offset, TimeZone};

use crate::error::TimeError;
use crate::lexer::Cursor;

pub type Zone = Result<TimeZone, TimeError>;

/// Abbreviations with their offsets in minutes.
#[rustfmt::skip]
const ABBREVIATIONS: &[(&str, i32)] = &[
    ("est", -300), ("edt", -240), ("cdt", -300), ("mst", -420), ("mdt", -360), ("pst", -480),
    ("pdt", -420), ("akst", -540), ("akdt", -480), ("hst", -600), ("adt", -180), ("nst", -210),
    ("ndt", -150), ("brt", -180), ("bst", 60), ("cet", 60), ("cest", 120), ("mez", 60),
    ("mesz", 120), ("eet", 120), ("eest", 180), ("msk", 180), ("sast", 120), ("pkt", 300),
    ("npt", 345), ("ict", 420), ("wib", 420), ("sgt", 480), ("hkt", 480), ("myt", 480),
    ("pht", 480), ("jst", 540), ("kst", 540), ("awst", 480), ("acst", 570), ("acdt", 630),
    ("aest", 600), ("aedt", 660), ("nzst", 720), ("nzdt", 780), ("eastern standard time", -300),
    ("eastern daylight time", -240), ("central standard time", -360),
    ("central daylight time", -300), ("mountain standard time", -420),
    ("mountain daylight time", -360), ("pacific standard time", -480),
    ("pacific daylight time", -420), ("central european summer time", 120),
    ("british summer time", 60), ("greenwich mean time", 0), ("coordinated universal time", 0),
    ("china standard time", 480), ("india standard time", 330), ("japan standard time", 540),
    ("beijing time", 480), ("china time", 480), ("北京时间", 480), ("北京時間", 480),
    ("中国时间", 480), ("中国标准时间", 480), ("东八区", 480), ("格林尼治时间", 0),
    ("格林威治时间", 0), ("协调世界时", 0),
];
/// Abbreviations that are also words, and so count only in upper case.
const UPPERCASE_ABBREVIATIONS: &[(&str, i32)] = &[
    ("wet", 0),
    ("west", 60),
    ("wat", 60),
    ("cat", 120),
    ("eat", 180),
    ("art", -180),
];
const AMBIGUOUS_ABBREVIATIONS: &[&str] = &["cst", "ist", "ast", "gst", "sst"];
const REGION_ABBREVIATIONS: &[(&str, &str)] = &[
    ("et", "America/New_York"),
    ("ct", "America/Chicago"),
    ("mt", "America/Denver"),
    ("pt", "America/Los_Angeles"),
];
/// Regions, and cities that the database does not name, as they stand before `time` or `时间`.
#[rustfmt::skip]
const REGIONS: &[(&str, &str)] = &[
    ("eastern", "America/New_York"), ("central european", "Europe/Berlin"),
    ("central", "America/Chicago"), ("mountain", "America/Denver"),
    ("pacific", "America/Los_Angeles"), ("uk", "Europe/London"), ("india", "Asia/Kolkata"),
    ("korea", "Asia/Seoul"), ("美东", "America/New_York"), ("美国东部", "America/New_York"),
    ("纽约", "America/New_York"), ("美西", "America/Los_Angeles"),
    ("美国西部", "America/Los_Angeles"), ("太平洋", "America/Los_Angeles"),
    ("洛杉矶", "America/Los_Angeles"), ("伦敦", "Europe/London"), ("英国", "Europe/London"),
    ("巴黎", "Europe/Paris"), ("法国", "Europe/Paris"), ("柏林", "Europe/Berlin"),
    ("德国", "Europe/Berlin"), ("莫斯科", "Europe/Moscow"), ("东京", "Asia/Tokyo"),
    ("日本", "Asia/Tokyo"), ("首尔", "Asia/Seoul"), ("韩国", "Asia/Seoul"),
    ("香港", "Asia/Hong_Kong"), ("台北", "Asia/Taipei"), ("上海", "Asia/Shanghai"),
    ("新加坡", "Asia/Singapore"), ("悉尼", "Australia/Sydney"),
];
#[rustfmt::skip]
const IANA_AREAS: &[&str] = &[
    "africa/", "america/", "antarctica/", "asia/", "atlantic/", "australia/", "europe/", "indian/",
    "pacific/", "us/", "etc/",
];

/// The IANA name of each city in the database, by the city's name in lower case with spaces.
static CITIES: LazyLock<HashMap<String, String>> = LazyLock::new(|| {
    let names = jiff::tz::db()
        .available()
        .map(|name| name.as_str().to_owned());
    let entries = names.filter_map(|name| {
        let lowercase = name.to_lowercase();
        IANA_AREAS
            .iter()
            .find(|area| lowercase.starts_with(*area))?;
        Some((lowercase.rsplit('/').next()?.replace('_', " "), name))
    });
    entries.collect()
});

/// Parses a zone that is spelled with letters, in brackets or not.
pub fn parse_named_zone(cursor: &mut Cursor) -> Option<Zone> {
    let closing = cursor.look_up(&[("(", ")"), ("[", "]")]);
    (cursor.is_word() || cursor.is_han()).then_some(())?;
    let parsers = [parse_utc, parse_iana_name, parse_abbreviation, parse_region];
    let zone = parsers.iter().find_map(|parser| cursor.attempt(parser))?;
    closing.map_or(Some(()), |closing| cursor.expect(closing))?;
    Some(zone)
}

/// Parses the zone after a time. `is_timestamp` tells that the time has seconds or follows a `T`;
/// otherwise `-05:00` would be the end of a range.
pub fn parse_trailing_zone(cursor: &mut Cursor, is_timestamp: bool) -> Option<Zone> {
    if cursor.eat_attached(&["z"]) {
        return Some(Ok(TimeZone::UTC));
    }
    let offset = cursor.attempt(|cursor| {
        let is_compact = cursor.get_next().get_text().len() == 4 && !cursor.is_attached();
        let has_two_digits =
            cursor.get_next().is_attached() && cursor.get_next().get_text().len() > 1;
        (has_two_digits && (is_timestamp || is_compact || cursor.is("+")))
            .then(|| parse_offset(cursor))?
    });
    let name = cursor.attempt(|cursor| {
        // A name after an offset, as in `-0500 (EST)`, only comments on it.
        let name = parse_named_zone(cursor)?;
        cursor
            .attempt(|cursor| cursor.is("(").then(|| parse_named_zone(cursor))?)
            .filter(|_| name.is_err())
            .or(Some(name))
    });
    offset.or(name)
}

fn create_fixed_zone(minutes: i32) -> Option<Zone> {
    Some(Ok(Offset::from_seconds(minutes * 60).ok()?.to_time_zone()))
}

fn look_up_zone(name: &str) -> Zone {
    TimeZone::get(name).map_err(|_| TimeError::UnknownZone {
        spelling: name.to_owned(),
    })
}

/// Parses `+8`, `+08`, `+0800` or `+08:00`.
fn parse_offset(cursor: &mut Cursor) -> Option<Zone> {
    let sign = cursor.look_up(&[("+", 1), ("-", -1)])?;
    let (hours, minutes) = match cursor.eat_integer(3..=4) {
        Some(compact) => (compact / 100, compact % 100),
        None => {
            let hours = cursor.eat_integer(1..=2)?;
            let minutes = cursor.attempt(|cursor| {
                cursor
                    .eat_attached(&[":"])
                    .then(|| cursor.eat_integer(2..=2))?
            });
            (hours, minutes.unwrap_or(0))
        }
    };
    let is_time = cursor.is_continued_by(&[":", "."]) || cursor.is_any(&["am", "pm"]);
    let is_valid = (-12..=14).contains(&(sign * hours)) && minutes < 60 && minutes % 15 == 0;
    (is_valid && !is_time).then(|| create_fixed_zone(sign * (hours * 60 + minutes)))?
}

fn parse_utc(cursor: &mut Cursor) -> Option<Zone> {
    cursor.eat_any(&["utc", "gmt", "zulu"]).then_some(())?;
    let has_offset = cursor.is_continued_by(&["+", "-"]);
    let offset = cursor.attempt(parse_offset);
    (offset.is_some() || !has_offset).then(|| offset.unwrap_or(Ok(TimeZone::UTC)))
}

fn parse_iana_name(cursor: &mut Cursor) -> Option<Zone> {
    let start_index = cursor.index;
    cursor.eat_any(IANA_AREAS).then_some(())?;
    // The longest name, `America/Argentina/Rio_Gallegos`, has 7 tokens.
    while cursor.index < start_index + 9
        && cursor.is_attached()
        && (cursor.is_word() || cursor.is_digits() || cursor.is_any(&["/", "_", "-", "+"]))
    {
        cursor.advance();
    }
    Some(look_up_zone(
        cursor.tokens.get_spelling(&(start_index..cursor.index)),
    ))
}

fn parse_abbreviation(cursor: &mut Cursor) -> Option<Zone> {
    if let Some(minutes) = cursor.look_up(ABBREVIATIONS) {
        return create_fixed_zone(minutes);
    }
    if cursor.tokens.is_chinese && cursor.eat("cst") {
        return create_fixed_zone(480);
    }
    let spelling = cursor.get_source();
    if cursor.eat_any(AMBIGUOUS_ABBREVIATIONS) {
        return Some(Err(TimeError::AmbiguousZone {
            spelling: spelling.to_owned(),
        }));
    }
    cursor.is_uppercase().then_some(())?;
    let region = cursor.look_up(REGION_ABBREVIATIONS).map(look_up_zone);
    region.or_else(|| create_fixed_zone(cursor.look_up(UPPERCASE_ABBREVIATIONS)?))
}

/// Parses `Pacific Time`, `New York time` or `东京时间`.
fn parse_region(cursor: &mut Cursor) -> Option<Zone> {
    if let Some(name) = cursor.look_up(REGIONS) {
        let is_zone = cursor.eat_any(&["time", "时间", "時間"])
            || cursor.is_after(&["eastern", "pacific"]) && !cursor.is_word();
        return is_zone.then(|| look_up_zone(name));
    }
    let first = cursor.is_word().then(|| cursor.get_text())?;
    cursor.advance();
    let city = if cursor.eat("time") {
        first.to_owned()
    } else {
        let second = cursor.get_text();
        cursor.advance();
        cursor.expect("time")?;
        format!("{first} {second}")
    };
    CITIES.get(&city).map(|name| look_up_zone(name))
}
