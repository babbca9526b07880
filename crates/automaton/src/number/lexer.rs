//! JSON's number syntax.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Phase {
    Start,
    Minus,
    /// The integer part is a single 0.
    Zero,
    Whole,
    Point,
    Fraction,
    ExponentMark,
    ExponentSign,
    Exponent,
}

/// The lexer's phase, and the digit count of the current part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct NumberState {
    pub phase: Phase,
    pub digits: u16,
}

impl NumberState {
    pub const START: NumberState = NumberState {
        phase: Phase::Start,
        digits: 0,
    };

    /// `None` if the byte cannot be part of this number.
    #[inline]
    pub fn push(self, byte: u8) -> Option<NumberState> {
        use Phase::*;
        let (phase, digits) = match (self.phase, byte) {
            (Start, b'-') => (Minus, 0),
            (Start | Minus, b'0') => (Zero, 1),
            (Start | Minus | Whole, b'0'..=b'9') => (Whole, self.digits + 1),
            (Zero | Whole, b'.') => (Point, 0),
            (Point | Fraction, b'0'..=b'9') => (Fraction, self.digits + 1),
            (Zero | Whole | Fraction, b'e' | b'E') => (ExponentMark, 0),
            (ExponentMark, b'+' | b'-') => (ExponentSign, 0),
            (ExponentMark | ExponentSign | Exponent, b'0'..=b'9') => (Exponent, self.digits + 1),
            _ => return None,
        };
        Some(NumberState { phase, digits })
    }

    pub fn is_complete(self) -> bool {
        matches!(
            self.phase,
            Phase::Zero | Phase::Whole | Phase::Fraction | Phase::Exponent
        )
    }

    pub fn is_in_exponent(self) -> bool {
        matches!(
            self.phase,
            Phase::ExponentMark | Phase::ExponentSign | Phase::Exponent
        )
    }
}
