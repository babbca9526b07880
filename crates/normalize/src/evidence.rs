//! Inference of the date order and the decimal mark from texts and labelled examples.

use std::collections::HashSet;

use jiff::civil::Date;

use crate::conventions::{Conventions, DateOrder, DecimalMark};
use crate::dates::find_date_orders;
use crate::lexer::Tokens;
use crate::number::Number;
use crate::numbers::{find_decimal_marks, find_numbers};

/// The date orders and decimal marks that labelled examples were seen to use.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    date_orders: HashSet<DateOrder>,
    decimal_marks: HashSet<DecimalMark>,
}

impl Evidence {
    /// Records the date order under which alone `text` mentions `expected`.
    pub fn add_date_example(&mut self, text: &str, expected: Date) {
        let orders = find_date_orders(&Tokens::new(text), expected, Some(expected));
        self.date_orders.extend(orders);
    }

    /// Records the decimal mark under which alone `text` mentions `expected`, or else the marks
    /// of the unambiguous spellings of `expected` in `text`.
    pub fn add_number_example(&mut self, text: &str, expected: &Number) {
        let find_spellings = |mark| {
            let conventions = Conventions {
                decimal_mark: Some(mark),
                ..Conventions::new(Date::ZERO, jiff::tz::TimeZone::UTC)
            };
            let mentions = find_numbers(text, &conventions).into_iter();
            let matching = mentions.filter(|mention| mention.value == *expected);
            matching
                .map(|mention| &text[mention.range])
                .collect::<Vec<_>>()
        };
        let with_point = find_spellings(DecimalMark::Point);
        let with_comma = find_spellings(DecimalMark::Comma);
        let marks = match (with_point.is_empty(), with_comma.is_empty()) {
            (false, true) => vec![DecimalMark::Point],
            (true, false) => vec![DecimalMark::Comma],
            _ => find_decimal_marks(&Tokens::new(&with_point.join("\n"))),
        };
        self.decimal_marks.extend(marks);
    }
}

impl Conventions {
    /// Fills an unset date order or decimal mark from `evidence`, unless that conflicts.
    #[must_use]
    pub fn with_evidence(&self, evidence: &Evidence) -> Self {
        Self {
            date_order: self.date_order.or(get_only_member(&evidence.date_orders)),
            decimal_mark: self
                .decimal_mark
                .or(get_only_member(&evidence.decimal_marks)),
            ..self.clone()
        }
    }

    /// Fills an unset date order or decimal mark from the unambiguous spellings in `text`, such as
    /// `25/12/2018` and `12,50`, unless they conflict.
    #[must_use]
    pub fn with_text_evidence(&self, text: &str) -> Self {
        let tokens = Tokens::new(text);
        self.with_evidence(&Evidence {
            date_orders: find_date_orders(&tokens, self.today, None)
                .into_iter()
                .collect(),
            decimal_marks: find_decimal_marks(&tokens).into_iter().collect(),
        })
    }
}

fn get_only_member<T: Copy>(set: &HashSet<T>) -> Option<T> {
    set.iter().copied().next().filter(|_| set.len() == 1)
}
