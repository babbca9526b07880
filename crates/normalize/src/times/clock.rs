//! A time of day as written, and its conversion to the 24-hour clock.

use jiff::civil::Time;

/// The part of the day that qualifies an hour.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Period {
    Am,
    Pm,
    /// `中午`, which covers 11 to 1 o'clock.
    Midday,
    /// `at night`, `晚上`, which continues past midnight.
    Night,
}

#[derive(Clone, Copy, Default)]
pub struct Clock {
    pub hour: i32,
    pub minute: i32,
    pub second: i32,
    pub nanosecond: i32,
    /// Subtracted after the period is applied: 15 for `quarter to five`.
    pub minutes_before: i32,
    pub period: Option<Period>,
    /// Whether the spelling implies the 24-hour clock, as a leading zero does.
    pub is_24_hour: bool,
    /// Whether the spelling is a machine's, so that `-05:00` after it is an offset.
    pub is_timestamp: bool,
}

impl Clock {
    pub fn new(hour: i32, minute: i32) -> Self {
        Self {
            hour,
            minute,
            ..Self::default()
        }
    }

    /// Returns the time and whether it is on the next day, or `None` if it does not exist.
    pub fn to_time(self) -> Option<(Time, bool)> {
        let hour = match (self.period, self.hour) {
            (Some(Period::Am), 13..) | (_, 25..) => return None,
            (Some(Period::Am), 12) => 0,
            (Some(Period::Pm), 1..=11)
            | (Some(Period::Midday), 1..=3)
            | (Some(Period::Night), 5..=12) => self.hour + 12,
            (Some(Period::Pm), 0) => 12,
            (Some(Period::Night), 0..=4) => self.hour + 24,
            _ => self.hour,
        };
        if self.minute > 59 || (self.hour == 24 && self.minute + self.second > 0) {
            return None;
        }
        let minutes = hour * 60 + self.minute - self.minutes_before;
        let of_day = minutes.rem_euclid(24 * 60);
        let second = i8::try_from(self.second).ok()?;
        let time = Time::new(
            (of_day / 60) as i8,
            (of_day % 60) as i8,
            second,
            self.nanosecond,
        )
        .ok()?;
        Some((time, minutes >= 24 * 60))
    }

    /// Takes the period of `start`, where this time ends a range: `下午3点到5点`.
    pub fn continue_from(&mut self, start: Self) {
        if self.period.is_none() && !self.is_24_hour && (start.hour % 12..12).contains(&self.hour) {
            self.period = start.period;
        }
    }

    /// Returns the time in the other half of the day, if the spelling allows that.
    pub fn get_alternative(self) -> Option<Time> {
        let is_open = self.period.is_none() && !self.is_24_hour && (1..=12).contains(&self.hour);
        let other = Self {
            hour: self.hour + 12,
            ..self
        };
        is_open.then(|| other.to_time())?.map(|(time, _)| time)
    }
}
