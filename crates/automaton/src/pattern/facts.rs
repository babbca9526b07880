//! The properties of an expression that follow from its structure, without a search.

use super::class::{build_ascii_mask, is_international};
use super::{Node, Patterns, Re, UNBOUNDED};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Facts {
    /// The ASCII characters that a match may hold, and whether it may hold others.
    pub ascii: u128,
    pub wide: bool,
    /// Whether it may hold others than ASCII and its case variants.
    pub is_international: bool,
    /// Bounds on a match's length; exact where `plain`.
    pub min: u32,
    pub max: u32,
    pub nullable: bool,
    pub(super) looks_behind: bool,
    /// It has an `Ahead` node.
    pub(super) looks_ahead: bool,
    /// Free of intersection, complement and assertions, so that it and its live successors
    /// certainly match something. The facts below hold only then.
    pub plain: bool,
    /// After any character, a match is at most this many more away.
    pub reach: u32,
    /// Every live prefix can be extended indefinitely.
    pub endless: bool,
    /// Every string is a live prefix.
    pub total: bool,
    /// After any character there are matches of every length from `reach` on.
    pub elastic: bool,
    /// Every length from `min` to `max` has a match.
    pub(super) dense: bool,
}

const ZERO_WIDTH: Facts = Facts {
    ascii: 0,
    wide: false,
    is_international: false,
    min: 0,
    max: 0,
    nullable: true,
    looks_behind: false,
    looks_ahead: false,
    plain: false,
    reach: 0,
    endless: false,
    total: false,
    elastic: false,
    dense: false,
};

const UNKNOWN: Facts = Facts {
    ascii: u128::MAX,
    wide: true,
    is_international: true,
    max: UNBOUNDED,
    ..ZERO_WIDTH
};

impl Patterns {
    pub(super) fn compute_facts(&self, node: &Node) -> Facts {
        let of = |re: Re| *self.get_facts(re);
        match node {
            Node::None => Facts {
                min: UNBOUNDED,
                nullable: false,
                ..ZERO_WIDTH
            },
            Node::EmptyString => Facts {
                plain: true,
                dense: true,
                ..ZERO_WIDTH
            },
            Node::Class(ranges) => Facts {
                ascii: ranges
                    .iter()
                    .fold(0, |mask, range| mask | build_ascii_mask(range.0, range.1)),
                wide: ranges[ranges.len() - 1].1 > 127,
                is_international: is_international(ranges),
                min: 1,
                max: 1,
                nullable: false,
                plain: true,
                dense: true,
                ..ZERO_WIDTH
            },
            &Node::Concat(head, tail) => compute_concat_facts(of(head), of(tail)),
            &Node::Repeat(inner, min, max) => Facts {
                total: inner == Re::ANY_CHAR && max == UNBOUNDED,
                ..compute_repeat_facts(of(inner), min, max)
            },
            Node::Or(parts) => parts[1..]
                .iter()
                .fold(of(parts[0]), |a, &b| compute_union_facts(a, of(b))),
            Node::And(parts) => parts
                .iter()
                .fold(UNKNOWN, |a, &b| compute_intersection_facts(a, of(b))),
            &Node::Not(inner) => {
                let Facts {
                    nullable,
                    looks_behind,
                    ..
                } = of(inner);
                Facts {
                    nullable: !nullable,
                    looks_behind,
                    ..UNKNOWN
                }
            }
            &Node::Ahead(inner) => {
                let Facts {
                    nullable,
                    looks_behind,
                    ..
                } = of(inner);
                Facts {
                    nullable,
                    looks_behind,
                    looks_ahead: true,
                    ..ZERO_WIDTH
                }
            }
            Node::Behind(..) => Facts {
                looks_behind: true,
                ..ZERO_WIDTH
            },
            &Node::Context(inner, trackers) => Facts {
                nullable: self.is_nullable_behind(inner, self.behind(trackers)),
                looks_behind: false,
                ..of(inner)
            },
            Node::Tuple(_) | Node::Substring(_) => UNKNOWN,
        }
    }

    /// Which trackers accept what has been read, a bit each.
    pub(super) fn behind(&self, trackers: Re) -> u64 {
        let parts = self.get_tuple_parts(trackers).iter().enumerate();
        parts.fold(0, |bits, (index, &part)| {
            bits | u64::from(self.accepts_empty(part)) << index
        })
    }

    fn is_nullable_behind(&self, re: Re, behind: u64) -> bool {
        let facts = self.get_facts(re);
        if !facts.looks_behind || facts.min > 0 {
            return facts.nullable && facts.min == 0;
        }
        let holds = |&part: &Re| {
            crate::support::with_stack_growth(|| self.is_nullable_behind(part, behind))
        };
        match self.get_node(re) {
            Node::Concat(head, tail) => holds(head) && holds(tail),
            Node::Repeat(inner, min, _) => *min == 0 || holds(inner),
            Node::Or(parts) => parts.iter().any(holds),
            Node::And(parts) => parts.iter().all(holds),
            Node::Not(inner) => !holds(inner),
            Node::Ahead(inner) => holds(inner),
            &Node::Behind(tracker, expected) => (behind >> tracker & 1 != 0) == expected,
            _ => facts.nullable,
        }
    }
}

/// What holds of any combination of two expressions that may use the characters of both.
fn compute_joined_facts(a: Facts, b: Facts) -> Facts {
    Facts {
        ascii: a.ascii | b.ascii,
        wide: a.wide || b.wide,
        is_international: a.is_international || b.is_international,
        looks_behind: a.looks_behind || b.looks_behind,
        looks_ahead: a.looks_ahead || b.looks_ahead,
        plain: a.plain && b.plain,
        ..ZERO_WIDTH
    }
}

fn compute_concat_facts(a: Facts, b: Facts) -> Facts {
    let joined = compute_joined_facts(a, b);
    Facts {
        min: a.min.saturating_add(b.min),
        max: a.max.saturating_add(b.max),
        nullable: a.nullable && b.nullable,
        reach: a.reach.saturating_add(b.min).max(b.reach),
        endless: joined.plain && (b.endless || a.total),
        total: joined.plain && (a.total || a.nullable && b.total),
        elastic: joined.plain && (a.total && a.elastic && a.reach == 0 || b.elastic && b.dense),
        dense: a.dense && b.dense,
        ..joined
    }
}

fn compute_union_facts(a: Facts, b: Facts) -> Facts {
    let joined = compute_joined_facts(a, b);
    let total = joined.plain && (a.total || b.total);
    Facts {
        min: a.min.min(b.min),
        max: a.max.max(b.max),
        nullable: a.nullable || b.nullable,
        reach: a.reach.max(b.reach),
        endless: total || a.endless && b.endless,
        elastic: joined.plain && (a.elastic && (a.total || b.elastic) || b.elastic && b.total),
        total,
        dense: a.dense && b.dense && a.min.max(b.min) <= a.max.min(b.max).saturating_add(1),
        ..joined
    }
}

fn compute_intersection_facts(a: Facts, b: Facts) -> Facts {
    Facts {
        ascii: a.ascii & b.ascii,
        wide: a.wide && b.wide,
        is_international: a.is_international && b.is_international,
        min: a.min.max(b.min),
        max: a.max.min(b.max),
        nullable: a.nullable && b.nullable,
        looks_behind: a.looks_behind || b.looks_behind,
        looks_ahead: a.looks_ahead || b.looks_ahead,
        ..ZERO_WIDTH
    }
}

fn compute_repeat_facts(inner: Facts, min: u32, max: u32) -> Facts {
    Facts {
        min: inner.min.saturating_mul(min),
        max: inner.max.saturating_mul(max),
        nullable: min == 0 || inner.nullable,
        reach: inner
            .min
            .saturating_mul(min.saturating_sub(1))
            .saturating_add(inner.reach),
        endless: inner.plain && (inner.endless || max == UNBOUNDED && inner.max > 0),
        elastic: inner.plain && inner.max == 1 && max == UNBOUNDED,
        dense: inner.dense && (inner.min <= 1 || min == max),
        ..inner
    }
}
