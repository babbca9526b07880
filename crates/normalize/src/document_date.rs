//! The date on which a document was written.

use jiff::civil::Date;

use crate::conventions::Conventions;
use crate::dates::find_dates;
use crate::mention::{DateKind, DateMention};

/// A header or a dateline starts within this many bytes of the start of the document.
const MAX_HEADER_OFFSET: usize = 2000;
/// The most lines of the sender's address before a dateline, or of the recipient's after it.
const MAX_ADDRESS_LINE_COUNT: usize = 6;
/// Bounds the text before a date that is searched for a statement, in bytes.
const MAX_STATEMENT_LENGTH: usize = 32;

#[rustfmt::skip]
const STATEMENTS: &[&str] = &[
    "today is", "today's date", "today's date is", "current date", "current date is", "今天是",
    "今日是", "今天日期", "当前日期",
];
#[rustfmt::skip]
const HEADER_LABELS: &[&str] = &[
    "date", "dated", "sent", "date sent", "invoice date", "date of issue", "issue date",
    "published", "posted", "日期", "发送时间", "发送日期", "发件时间", "发布时间", "发布日期",
    "开票日期",
];
/// The headers after one of these belong to an earlier message.
const QUOTATION_MARKERS: &[&str] = &[
    "original message",
    "forwarded message",
    "wrote:",
    "_\nfrom:",
    "原始邮件",
    "写道",
];

/// Finds the document's own date: the one in a statement such as `today is …`, or else in the
/// first header such as `Date:` or dateline at the top. A date in a sentence does not count.
pub fn find_document_date(text: &str, conventions: &Conventions) -> Option<Date> {
    let normalized = normalize_label(text);
    let has_statement = STATEMENTS
        .iter()
        .any(|statement| normalized.contains(statement));
    let searched_length = if has_statement {
        text.len()
    } else {
        text.floor_char_boundary(2 * MAX_HEADER_OFFSET)
    };
    let mentions = find_dates(&text[..searched_length], conventions);
    let mut headers = mentions
        .iter()
        .take_while(|mention| mention.range.start < MAX_HEADER_OFFSET)
        .filter(|mention| mention.kind == DateKind::Full);
    let mention = mentions
        .iter()
        .find(|mention| is_stated_as_today(text, mention))
        .or_else(|| headers.find(|mention| is_header(text, mention)))?;
    mention.value.clone().ok()
}

fn is_stated_as_today(text: &str, mention: &DateMention) -> bool {
    let end = mention.get_range_with_time().start;
    let start = text.ceil_char_boundary(end.saturating_sub(MAX_STATEMENT_LENGTH));
    let label = normalize_label(&text[start..end]);
    matches!(mention.kind, DateKind::Full | DateKind::Yearless)
        && STATEMENTS
            .iter()
            .any(|statement| label.ends_with(statement))
}

fn is_header(text: &str, mention: &DateMention) -> bool {
    let range = mention.get_range_with_time();
    let before = text[..range.start].to_lowercase().replace("\r\n", "\n");
    let (earlier_lines, line_start) = before.rsplit_once('\n').unwrap_or(("", &before));
    let (line_end, later_lines) = text[range.end..].split_once('\n').unwrap_or_default();
    let is_quoted = QUOTATION_MARKERS
        .iter()
        .any(|marker| earlier_lines.contains(marker));
    let label = normalize_label(line_start);
    let letterhead: Vec<_> = earlier_lines
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .collect();
    // Outside a letter, the line above a date is usually its label, as in a form.
    let is_letter = later_lines
        .lines()
        .take(2 * MAX_ADDRESS_LINE_COUNT)
        .any(|line| line.trim_start().starts_with("Dear "));
    let is_at_top = letterhead.last().is_none_or(|line| {
        is_letter && letterhead.len() <= MAX_ADDRESS_LINE_COUNT && !line.ends_with([':', '：'])
    });
    let is_dateline = (label.is_empty() || is_city(&label))
        && is_at_top
        && line_end.trim().is_empty()
        && !later_lines.trim_start().is_empty();
    !is_quoted && (HEADER_LABELS.contains(&label.as_str()) || is_dateline)
}

/// Whether `label` has the form of the city in the dateline `New York, 3 May 2021`.
fn is_city(label: &str) -> bool {
    label.strip_suffix(',').is_some_and(|city| {
        city.split(' ').count() <= 2
            && city
                .chars()
                .all(|letter| letter.is_alphabetic() || letter == ' ')
    })
}

/// Lowercases `text` and trims white space, colons, Markdown emphasis and a byte order mark.
fn normalize_label(text: &str) -> String {
    let is_padding =
        |character: char| character.is_whitespace() || ":：*#\u{feff}".contains(character);
    text.trim_matches(is_padding)
        .replace('’', "'")
        .to_lowercase()
}

impl Conventions {
    /// These conventions with the evidence of `text`, and with its own date as `today` if it has one.
    #[must_use]
    pub fn for_document(&self, text: &str) -> Self {
        let conventions = self.with_text_evidence(text);
        Self {
            today: find_document_date(text, &conventions).unwrap_or(conventions.today),
            ..conventions
        }
    }
}
