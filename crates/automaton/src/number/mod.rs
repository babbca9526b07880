//! Numbers, by exact decimal arithmetic on the digits written so far.

mod decimal;
mod lexer;
mod rule;

pub(crate) use decimal::{Decimal, MAX_MAGNITUDE};
pub(crate) use lexer::{NumberState, Phase};
pub(crate) use rule::{NumberRule, Piece, Run, Spelling, Taken};
