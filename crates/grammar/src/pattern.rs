//! Regular expressions with their size, which bounds the cost of copying them.

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Repetition};

/// A repeat with a higher maximum counts as a loop.
const MAX_SHORT_REPEAT: u32 = 32;

#[derive(Clone, Debug)]
pub(crate) struct Pattern {
    pub hir: Hir,
    /// The number of characters, ranges and operators.
    pub size: usize,
    pub depth: usize,
    /// Whether it has an unbounded or long repeat.
    pub has_loop: bool,
}

impl Pattern {
    pub fn from_hir(hir: Hir) -> Pattern {
        Pattern {
            size: compute_size(&hir),
            hir,
            depth: 1,
            has_loop: false,
        }
    }

    pub fn from_literal(text: &str) -> Pattern {
        Pattern::from_hir(Hir::literal(text.as_bytes()))
    }

    pub fn from_class(class: ClassUnicode) -> Pattern {
        Pattern::from_hir(Hir::class(Class::Unicode(class)))
    }

    pub fn from_case_insensitive_literal(text: &str) -> Pattern {
        let fold_case = |character| {
            let mut class = ClassUnicode::new([ClassUnicodeRange::new(character, character)]);
            class.case_fold_simple();
            Hir::class(Class::Unicode(class))
        };
        Pattern::from_hir(Hir::concat(text.chars().map(fold_case).collect()))
    }

    pub fn concatenate(parts: Vec<Pattern>) -> Pattern {
        Pattern::combine(parts, Hir::concat)
    }

    /// With no `parts`, the pattern that matches nothing.
    pub fn unite(parts: Vec<Pattern>) -> Pattern {
        Pattern::combine(parts, Hir::alternation)
    }

    fn combine(mut parts: Vec<Pattern>, build: fn(Vec<Hir>) -> Hir) -> Pattern {
        if parts.len() == 1 {
            return parts.remove(0);
        }
        Pattern {
            size: 1 + parts.iter().map(|part| part.size).sum::<usize>(),
            depth: 1 + parts.iter().map(|part| part.depth).max().unwrap_or(0),
            has_loop: parts.iter().any(|part| part.has_loop),
            hir: build(parts.into_iter().map(|part| part.hir).collect()),
        }
    }

    pub fn repeat(self, min: u32, max: Option<u32>) -> Pattern {
        Pattern {
            hir: Hir::repetition(Repetition {
                min,
                max,
                greedy: true,
                sub: Box::new(self.hir),
            }),
            size: self.size + 1,
            depth: self.depth + 1,
            has_loop: self.has_loop || max.is_none_or(|max| max > MAX_SHORT_REPEAT),
        }
    }
}

fn compute_size(hir: &Hir) -> usize {
    match hir.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Class(Class::Unicode(class)) => class.ranges().len(),
        kind => 1 + kind.subs().iter().map(compute_size).sum::<usize>(),
    }
}

/// Whether `hir` matches some string that is made of the units that `accepts_unit` accepts: its
/// literals and classes.
fn has_match(hir: &Hir, accepts_unit: fn(&Hir) -> bool) -> bool {
    let check = |part| has_match(part, accepts_unit);
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => true,
        HirKind::Literal(_) | HirKind::Class(_) => accepts_unit(hir),
        HirKind::Repetition(repetition) if repetition.min == 0 => true,
        HirKind::Alternation(parts) => parts.iter().any(check),
        kind => kind.subs().iter().all(check),
    }
}

pub(crate) fn is_satisfiable(hir: &Hir) -> bool {
    has_match(hir, |unit| unit.properties().minimum_len().is_some())
}

pub(crate) fn is_nullable(hir: &Hir) -> bool {
    has_match(hir, |_| false)
}

/// Whether `hir` matches the string of the one ASCII character `byte`.
pub(crate) fn matches_byte(hir: &Hir, byte: u8) -> bool {
    match hir.kind() {
        HirKind::Literal(literal) => *literal.0 == [byte],
        HirKind::Class(Class::Unicode(class)) => {
            (class.iter()).any(|range| (range.start()..=range.end()).contains(&byte.into()))
        }
        HirKind::Class(Class::Bytes(class)) => {
            (class.iter()).any(|range| (range.start()..=range.end()).contains(&byte))
        }
        HirKind::Repetition(repetition) if repetition.min > 1 && !is_nullable(&repetition.sub) => {
            false
        }
        HirKind::Concat(parts) => {
            let mut required = parts.iter().filter(|part| !is_nullable(part));
            match (required.next(), required.next()) {
                (None, _) => parts.iter().any(|part| matches_byte(part, byte)),
                (Some(only), None) => matches_byte(only, byte),
                _ => false,
            }
        }
        kind => kind.subs().iter().any(|part| matches_byte(part, byte)),
    }
}

/// Whether every character of every match of `hir` is one of the ASCII characters `bytes`.
pub(crate) fn has_only_bytes(hir: &Hir, bytes: &[u8]) -> bool {
    let is_listed = |character| u8::try_from(character).is_ok_and(|byte| bytes.contains(&byte));
    match hir.kind() {
        HirKind::Literal(literal) => literal.0.iter().all(|byte| bytes.contains(byte)),
        HirKind::Class(Class::Unicode(class)) => {
            (class.iter()).all(|range| (range.start()..=range.end()).all(is_listed))
        }
        HirKind::Class(Class::Bytes(_)) => false,
        kind => kind.subs().iter().all(|part| has_only_bytes(part, bytes)),
    }
}
