//! Times of day with their zones.

mod clock;
mod spellings;
mod zone;

use std::ops::Range;

pub use clock::Clock;
pub use spellings::{parse_bare_clock, parse_clock, parse_iso_clock, parse_period_noun};
pub use zone::{Zone, parse_named_zone};

use crate::error::TimeError;
use crate::lexer::{Cursor, Tokens};
use crate::mention::TimeMention;

/// A time and its zone, with their token indices.
pub struct ZonedClock {
    pub indices: Range<usize>,
    pub clock: Clock,
    pub zone: Option<Zone>,
}

impl ZonedClock {
    /// Parses a time with `parse_clock`, and the zone after it.
    pub fn parse(
        cursor: &mut Cursor,
        parse_clock: fn(&mut Cursor) -> Option<Clock>,
    ) -> Option<Self> {
        let start_index = cursor.index;
        let clock = parse_clock(cursor)?;
        let zone = cursor.attempt(|cursor| zone::parse_trailing_zone(cursor, clock.is_timestamp));
        Some(Self {
            indices: start_index..cursor.index,
            clock,
            zone,
        })
    }

    pub fn to_mention(&self, tokens: &Tokens) -> TimeMention {
        let time = self.clock.to_time();
        TimeMention {
            range: tokens.get_byte_range(&self.indices),
            value: time
                .map(|(time, _)| time)
                .ok_or_else(|| TimeError::Impossible {
                    spelling: tokens.get_spelling(&self.indices).to_owned(),
                }),
            alternative: self.clock.get_alternative(),
            is_next_day: time.is_some_and(|(_, is_next_day)| is_next_day),
            zone: self.zone.clone(),
        }
    }
}
