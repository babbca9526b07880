//! Parses a cell as a value of a field's type.

use maskwright_contract::parse;
use maskwright_extract::Settings;
use maskwright_normalize::jiff::Timestamp;
use maskwright_normalize::jiff::civil::Date;
use maskwright_normalize::{
    Conventions, DateError, DateKind, DecimalMark, Error, find_dates, parse_date, parse_date_time,
    parse_number, parse_time,
};
use maskwright_record_io::format_cell;
use maskwright_schema::{Format, Outline, Schema, Types};
use serde_json::Value;

const BOOLEANS: [(&[&str], bool); 2] = [
    (&["true", "yes", "y", "1", "是"], true),
    (&["false", "no", "n", "0", "否"], false),
];

/// The `format` that `text` has in RFC 3339, if any.
pub(super) fn find_temporal_format(text: &str) -> Option<Format> {
    let is_date_time = |text: &str| {
        let bytes = text.as_bytes();
        let has_offset =
            text.ends_with('Z') || bytes.get(bytes.len().wrapping_sub(3)) == Some(&b':');
        (bytes.get(10), bytes.get(16)) == (Some(&b'T'), Some(&b':'))
            && has_offset
            && text.parse::<Timestamp>().is_ok()
    };
    match text.as_bytes() {
        [_, _, b':', ..] => is_date_time(&format!("2000-01-01T{text}")).then_some(Format::Time),
        [_, _, _, _, b'-', _, _, b'-', _, _] => text.parse::<Date>().ok().map(|_| Format::Date),
        _ => is_date_time(text).then_some(Format::DateTime),
    }
}

/// The parser of one column. Errors are causes, to which the caller adds the location.
pub struct CellParser {
    types: Types,
    format: Option<Format>,
    /// The values of `enum` and `const`, each with its text.
    choices: Vec<(String, Value)>,
    /// For an array, the parser of its items.
    items: Option<Box<CellParser>>,
    conventions: Conventions,
}

impl CellParser {
    /// The unambiguous spellings among `cells`, the whole column, decide the ambiguous ones.
    pub fn new<'a>(
        schema: &Schema,
        outline: &Outline<'_>,
        settings: &Settings,
        cells: impl Iterator<Item = &'a str> + Clone,
    ) -> CellParser {
        let mut parser = CellParser::from_outline(schema, outline, settings, cells.clone());
        if parser.types.intersects(Types::ARRAY) {
            let items = CellParser::from_outline(schema, &outline.items(), settings, cells);
            parser.items = Some(Box::new(items));
        }
        parser
    }

    fn from_outline<'a>(
        schema: &Schema,
        outline: &Outline<'_>,
        settings: &Settings,
        cells: impl Iterator<Item = &'a str> + Clone,
    ) -> CellParser {
        let types = Some(outline.named_types())
            .filter(|&it| it != Types::NONE)
            .unwrap_or(Types::ALL);
        let is_temporal =
            |it: &Format| matches!(it, Format::Date | Format::Time | Format::DateTime);
        let format = outline.format().filter(is_temporal);
        let mut conventions =
            Conventions::new(Date::constant(2000, 1, 1), settings.get_time_zone());
        conventions.today = settings
            .today
            .to_string()
            .parse()
            .unwrap_or(conventions.today);
        conventions.date_order = settings
            .date_order
            .and_then(|it| it.to_string().parse().ok());
        let is_canonical = |cell: &str| {
            cell.is_empty() || find_temporal_format(cell).is_some() || parse(cell).is_ok()
        };
        let is_numeric = types.intersects(Types::NUMBER) && !types.intersects(Types::STRING);
        if (format.is_some() || is_numeric) && !cells.clone().all(is_canonical) {
            // Running text has lists such as `1,5`, but in a cell that comma is a decimal mark.
            let has_fraction = |mark: char| {
                let fractions = cells.clone().filter_map(|cell| cell.rsplit_once(mark));
                let mut lengths =
                    fractions.map(|(_, it)| it.bytes().take_while(u8::is_ascii_digit).count());
                lengths.any(|length| length == 1 || length == 2)
            };
            if is_numeric && has_fraction(',') != has_fraction('.') {
                conventions.decimal_mark = Some(match has_fraction(',') {
                    true => DecimalMark::Comma,
                    false => DecimalMark::Point,
                });
            }
            conventions = conventions.with_text_evidence(&Vec::from_iter(cells).join(" ;\n"));
        }
        let choices = outline.choice_lists().flatten();
        let choices = choices.filter_map(|&it| parse(&schema.to_json(it)).ok());
        CellParser {
            types,
            format,
            choices: choices.map(|it| (format_cell(&it), it)).collect(),
            items: None,
            conventions,
        }
    }

    /// `cell` is trimmed and not empty. `is_number` is set if a workbook stores it as a number.
    pub fn parse_cell(&self, cell: &str, is_number: bool) -> Result<Value, String> {
        let mut choices = self.choices.iter();
        let choice = choices.clone().find(|(text, _)| text == cell).or_else(|| {
            let lowercase = cell.to_lowercase();
            choices.find(|(text, _)| text.to_lowercase() == lowercase)
        });
        if let Some((_, value)) = choice {
            return Ok(value.clone());
        }
        let types = self.types;
        let json = parse(cell).ok().filter(|value| match value {
            Value::Null => {
                types.intersects(Types::NULL)
                    && (!types.intersects(Types::STRING) || self.format.is_some())
            }
            Value::Bool(_) => types.intersects(Types::BOOLEAN),
            Value::Number(_) => {
                let may_group_digits = !types.intersects(Types::FRACTION)
                    || self.conventions.decimal_mark == Some(DecimalMark::Comma);
                types.intersects(Types::NUMBER)
                    && (is_number || !may_group_digits || !cell.contains('.'))
            }
            Value::String(_) => false,
            Value::Array(_) => types.intersects(Types::ARRAY),
            Value::Object(_) => types.intersects(Types::OBJECT),
        });
        match json {
            Some(Value::Number(_)) if cell.contains(['e', 'E']) => return self.parse_number(cell),
            Some(value) => return Ok(value),
            None => {}
        }
        let mut booleans = BOOLEANS.iter().filter(|_| types.intersects(Types::BOOLEAN));
        if types.intersects(Types::STRING) {
            self.parse_string(cell).map(Value::String)
        } else if let Some((_, value)) =
            booleans.find(|(words, _)| words.iter().any(|it| it.eq_ignore_ascii_case(cell)))
        {
            Ok(Value::Bool(*value))
        } else if types.intersects(Types::NUMBER) {
            self.parse_number(cell)
        } else if let Some(items) = self
            .items
            .as_ref()
            .filter(|_| !cell.starts_with(['[', '{']))
        {
            items.parse_list(cell)
        } else if types.intersects(Types::BOOLEAN) {
            Err(format!("{cell:?} is not a Boolean; write true or false"))
        } else {
            let cause = parse(cell).err().map(|error| format!(": {error}"));
            Err(format!(
                "{cell:?} is not JSON of the field's type{}",
                cause.unwrap_or_default()
            ))
        }
    }

    /// Splits at the first of these separators that occurs. A comma between digits is no separator.
    fn parse_list(&self, cell: &str) -> Result<Value, String> {
        let comma = if self.types.intersects(Types::STRING) {
            ","
        } else {
            ", "
        };
        let mut separators = ["\n", ";", "；", "、", "，", comma].into_iter();
        let items = cell.split(separators.find(|it| cell.contains(it)).unwrap_or("\n"));
        let items = items.map(str::trim).filter(|it| !it.is_empty());
        items.map(|it| self.parse_cell(it, false)).collect()
    }

    fn parse_number(&self, cell: &str) -> Result<Value, String> {
        let parse_with = |mark| {
            let conventions = Conventions {
                decimal_mark: self.conventions.decimal_mark.or(Some(mark)),
                ..self.conventions.clone()
            };
            let exponential = cell.parse().ok().filter(|_| cell.contains(['e', 'E']));
            (exponential.map_or_else(|| parse_number(cell, &conventions), Ok))
                .map_err(|error| error.to_string())
        };
        let (number, other) = (
            parse_with(DecimalMark::Point)?,
            parse_with(DecimalMark::Comma)?,
        );
        let number = match (number, other) {
            (number, other) if number == other => number,
            // In an integer, a mark before three digits groups them.
            (number, _) if !self.types.intersects(Types::FRACTION) && cell.contains(',') => number,
            (_, other) if !self.types.intersects(Types::FRACTION) => other,
            (number, other) => {
                return Err(format!(
                    "{cell:?} could be {number} or {other}; write one of these"
                ));
            }
        };
        parse(&number.to_string()).map_err(|error| error.to_string())
    }

    fn parse_string(&self, cell: &str) -> Result<String, String> {
        let conventions = &self.conventions;
        if self.format.is_none() || find_temporal_format(cell) == self.format {
            return Ok(cell.to_owned());
        }
        // A label must not depend on the day on which it is read.
        if find_dates(cell, conventions)
            .iter()
            .any(|it| it.kind != DateKind::Full)
        {
            return Err(format!(
                "{cell:?} is not a whole date; write it as YYYY-MM-DD"
            ));
        }
        let text = match self.format {
            Some(Format::Date) => parse_date(cell, conventions).map(|it| it.to_string()),
            Some(Format::Time) => parse_time(cell, conventions).map(|it| it.to_string()),
            _ => parse_date_time(cell, conventions).map(|it| it.to_string()),
        };
        text.map_err(|error| match error {
            Error::Date(DateError::Ambiguous { .. }) => {
                format!("{error}; pass --date-order, or write it as YYYY-MM-DD")
            }
            _ => error.to_string(),
        })
    }
}
