//! Times with a UTC offset, and their RFC 3339 spellings.

use std::fmt;

use jiff::civil::{DateTime, Time};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

use crate::error::TimeError;

/// A local date and time with its UTC offset. `Display` writes `2024-03-06T14:30:00+08:00`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OffsetDateTime {
    pub local: DateTime,
    pub offset: Offset,
}

impl OffsetDateTime {
    /// Finds the offset of `local` in `zone`. Fails unless there is exactly one.
    pub fn new(local: DateTime, zone: &TimeZone) -> Result<Self, TimeError> {
        let offset = zone.to_ambiguous_timestamp(local).offset();
        let zone = zone.iana_name().unwrap_or("the time zone").to_owned();
        match offset {
            AmbiguousOffset::Gap { .. } => Err(TimeError::Gap { local, zone }),
            AmbiguousOffset::Fold { .. } => Err(TimeError::Fold { local, zone }),
            AmbiguousOffset::Unambiguous { offset } if offset.seconds() % 60 != 0 => {
                Err(TimeError::SubminuteOffset { local, zone })
            }
            AmbiguousOffset::Unambiguous { offset } => Ok(Self { local, offset }),
        }
    }

    pub fn to_time(self) -> OffsetTime {
        OffsetTime {
            local: self.local.time(),
            offset: self.offset,
        }
    }
}

impl fmt::Display for OffsetDateTime {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}T{}", self.local.date(), self.to_time())
    }
}

/// A local time with its UTC offset. `Display` writes `14:30:00+08:00`, with `Z` for offset 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OffsetTime {
    pub local: Time,
    pub offset: Offset,
}

impl fmt::Display for OffsetTime {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.offset.is_zero() {
            return write!(formatter, "{}Z", self.local);
        }
        let sign = if self.offset.is_negative() { '-' } else { '+' };
        let minutes = self.offset.seconds().abs() / 60;
        write!(
            formatter,
            "{}{sign}{:02}:{:02}",
            self.local,
            minutes / 60,
            minutes % 60
        )
    }
}
