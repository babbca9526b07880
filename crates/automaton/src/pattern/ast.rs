//! A parsed ECMA-262 pattern.

use regex_syntax::hir::ClassUnicode;

/// What a pattern matches. Captures and greediness do not change that, so they are dropped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Ast {
    Char(char),
    Class(ClassUnicode),
    /// With no parts, the empty string.
    Concat(Vec<Ast>),
    Either(Vec<Ast>),
    Repeat {
        inner: Box<Ast>,
        min: u32,
        max: Option<u32>,
    },
    Start,
    End,
    WordBoundary {
        negated: bool,
    },
    LookAhead {
        inner: Box<Ast>,
        negated: bool,
    },
    LookBehind {
        inner: Box<Ast>,
        negated: bool,
    },
}

impl Ast {
    /// Replaces each `{n,m}` outside look-arounds by `+` or `*`.
    pub fn remove_counts(&mut self) {
        match self {
            Ast::Concat(parts) | Ast::Either(parts) => {
                parts.iter_mut().for_each(Ast::remove_counts)
            }
            Ast::Repeat { inner, min, max } => {
                inner.remove_counts();
                if (*min, *max) != (0, Some(1)) {
                    (*min, *max) = ((*min).min(1), None);
                }
            }
            _ => {}
        }
    }
}
