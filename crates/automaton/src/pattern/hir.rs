//! Translates the pattern of a grammar's terminal to an expression.

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind};

use super::{List, Patterns, Re, UNBOUNDED};
use crate::support::with_stack_growth;

impl Patterns {
    /// The strings that match the whole of `hir`, which has no assertions.
    pub fn compile_hir(&mut self, hir: &Hir) -> Re {
        self.prepend_hir(hir, Re::EMPTY_STRING)
    }

    fn prepend_hir(&mut self, hir: &Hir, rest: Re) -> Re {
        let head = match hir.kind() {
            HirKind::Empty | HirKind::Look(_) => return rest,
            HirKind::Literal(literal) => {
                let text = String::from_utf8_lossy(&literal.0);
                return text.chars().rfold(rest, |rest, character| {
                    let head = self.class([(character, character)]);
                    self.concat(head, rest)
                });
            }
            HirKind::Class(Class::Unicode(class)) => self.compile_class(class),
            HirKind::Class(Class::Bytes(class)) => self.class(
                class
                    .iter()
                    .map(|range| (range.start().into(), range.end().into())),
            ),
            HirKind::Capture(capture) => return self.prepend_nested(&capture.sub, rest),
            HirKind::Concat(parts) => {
                return (parts.iter()).rfold(rest, |rest, part| self.prepend_nested(part, rest));
            }
            HirKind::Repetition(repetition) => {
                let inner = self.prepend_nested(&repetition.sub, Re::EMPTY_STRING);
                self.repeat(inner, repetition.min, repetition.max.unwrap_or(UNBOUNDED))
            }
            HirKind::Alternation(parts) => {
                // Single characters form one class, which a mask can then treat as a run.
                let (mut ranges, mut cases) = (Vec::new(), List::new());
                for part in parts {
                    match (part.kind(), get_only_character(part)) {
                        (HirKind::Class(Class::Unicode(class)), _) => ranges.extend(class.iter()),
                        (_, Some(only)) => ranges.push(ClassUnicodeRange::new(only, only)),
                        _ => cases.push(self.prepend_nested(part, Re::EMPTY_STRING)),
                    }
                }
                cases.push(self.compile_class(&ClassUnicode::new(ranges)));
                self.or(cases)
            }
        };
        self.concat(head, rest)
    }

    fn prepend_nested(&mut self, hir: &Hir, rest: Re) -> Re {
        with_stack_growth(|| self.prepend_hir(hir, rest))
    }

    pub(super) fn compile_class(&mut self, class: &ClassUnicode) -> Re {
        self.class(class.iter().map(|range| (range.start(), range.end())))
    }
}

fn get_only_character(hir: &Hir) -> Option<char> {
    match hir.kind() {
        HirKind::Literal(literal) => str::from_utf8(&literal.0).ok()?.parse().ok(),
        _ => None,
    }
}
