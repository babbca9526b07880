//! Splits a value into claims, and checks them against a label.

use std::collections::{HashMap, HashSet};

use maskwright_contract::to_line;
use maskwright_schema::pointer::Key;
use serde_json::Value;

use super::decisions::Decisions;
use super::features::{
    Features, describe_absence, describe_container, describe_sequence, describe_value,
};
use crate::grounding::{Absence, Candidate, Slot, get_key, list_scalars};
use crate::values::get_pattern;

/// One statement that a value makes.
#[derive(Clone, Debug)]
pub struct Claim {
    /// Into the final value. An omitted member has the pointer that it would have had.
    pub(super) pointer: String,
    pub(super) kind: ClaimKind,
    pub(super) features: Features,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ClaimKind {
    /// The scalar is correct.
    Scalar,
    /// The text has no value for a null or an omitted member.
    Absence,
    /// The list lacks no item.
    ListEnd,
    /// The text has this object or array.
    Container,
    /// The whole value is correct, where nothing was recorded of its parts.
    Sequence,
}

/// The slots and the decisions, by their pointers into the final value.
#[derive(Default)]
struct Index<'a> {
    chosen: HashMap<String, (&'a Candidate, Option<&'a Slot>)>,
    /// Those of an item are under the pointer of its list.
    rejected: HashMap<String, Vec<&'a Candidate>>,
    absences: HashMap<String, f32>,
    constants: HashSet<String>,
    omitted_members: Vec<String>,
}

impl<'a> Index<'a> {
    fn new(slots: &'a [Slot], decisions: &'a Decisions) -> Index<'a> {
        let pairs = || slots.iter().zip(&decisions.chosen);
        let removed_items = pairs().filter(|(slot, chosen)| {
            slot.is_filled && chosen.is_none() && slot.absence == Some(Absence::OmittedItem)
        });
        let removed_items = Vec::from_iter(removed_items.map(|it| it.0.pointer.as_str()));
        let revise = |pointer: &str| {
            let removed_items = removed_items.iter().rev();
            removed_items.fold(pointer.to_owned(), |pointer, removed| {
                shift_pointer(&pointer, removed).unwrap_or(pointer)
            })
        };
        let mut index = Index::default();
        for (slot, chosen) in pairs() {
            let mut pointer = revise(&slot.pointer);
            if let Some(chosen) = chosen {
                (index.chosen).insert(pointer, (&slot.candidates[*chosen], Some(slot)));
                continue;
            }
            match slot.absence {
                Some(Absence::OmittedItem) => pointer.truncate(pointer.rfind('/').unwrap_or(0)),
                Some(Absence::OmittedMember) => index.omitted_members.push(pointer.clone()),
                _ => {}
            }
            (index.rejected.entry(pointer).or_default()).extend(&slot.candidates);
        }
        for (pointer, candidate) in &decisions.discriminators {
            index.chosen.insert(revise(pointer), (candidate, None));
        }
        (index.absences).extend(decisions.absences.iter().map(|it| (revise(&it.0), it.1)));
        (index.constants).extend(decisions.constants.iter().map(|it| revise(it)));
        index
    }

    fn get_rejected(&self, pointer: &str) -> &[&'a Candidate] {
        self.rejected.get(pointer).map_or(&[], Vec::as_slice)
    }

    /// `None` where the schema left no choice.
    fn describe_scalar(&self, pointer: &str, value: &Value) -> Option<(ClaimKind, Features)> {
        let (chosen, rejected) = (self.chosen.get(pointer), self.get_rejected(pointer));
        let is_item = (pointer.rsplit('/').next()).is_some_and(|it| it.parse::<usize>().is_ok());
        let probability = match chosen {
            _ if self.constants.contains(pointer) => return None,
            Some((candidate, slot)) if !value.is_null() => {
                return Some((ClaimKind::Scalar, describe_value(candidate, *slot)));
            }
            Some((null, _)) => Some((null.presence + null.likelihood).exp()),
            None => self.absences.get(pointer).copied().filter(|_| !is_item),
        };
        // A value without a slot is the discriminator of the branch that extracts nothing.
        let kind = match value {
            Value::Null => ClaimKind::Absence,
            _ => ClaimKind::Scalar,
        };
        (probability.is_some() || !rejected.is_empty())
            .then(|| (kind, describe_absence(false, probability, rejected)))
    }
}

/// `pointer` after the removal of the item at `removed`, or `None` if that does not move it.
fn shift_pointer(pointer: &str, removed: &str) -> Option<String> {
    let (list, removed_index) = removed.rsplit_once('/')?;
    let rest = pointer.strip_prefix(list)?.strip_prefix('/')?;
    let (index, suffix) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let index: usize = index.parse().ok()?;
    (index > removed_index.parse().ok()?).then(|| format!("{list}/{}{suffix}", index - 1))
}

/// Each part of `root` with its pointer, in the order of the text.
pub(super) fn list_parts(root: &Value) -> Vec<(String, &Value)> {
    let (mut parts, mut pending) = (Vec::new(), vec![(String::new(), root)]);
    while let Some((pointer, value)) = pending.pop() {
        let members = value.as_object().into_iter().flatten().rev();
        pending.extend(members.map(|(key, it)| (format!("{pointer}{}", Key(key)), it)));
        let items = value.as_array().map_or(&[][..], Vec::as_slice);
        let items = items.iter().enumerate().rev();
        pending.extend(items.map(|(index, it)| (format!("{pointer}/{index}"), it)));
        parts.push((pointer, value));
    }
    parts
}

/// The claims of `value`, which was revised from the completion that has `slots` and `decisions`.
pub fn list_claims(value: &Value, slots: &[Slot], decisions: &Decisions) -> Vec<Claim> {
    let (index, mut claims) = (Index::new(slots, decisions), Vec::new());
    let mut add_claim = |pointer: &str, kind, features| {
        claims.push(Claim {
            pointer: pointer.to_owned(),
            kind,
            features,
        })
    };
    if let Some(log_probability) = decisions.log_probability {
        add_claim("", ClaimKind::Sequence, describe_sequence(log_probability));
    }
    for (pointer, part) in list_parts(value) {
        if !part.is_array() && !part.is_object() {
            if let Some((kind, features)) = index.describe_scalar(&pointer, part) {
                add_claim(&pointer, kind, features);
            }
            continue;
        }
        if let Some(absence) = index.absences.get(&pointer) {
            let features = describe_container(1.0 - absence);
            add_claim(&pointer, ClaimKind::Container, features);
        }
        if let Value::Array(items) = part {
            let end = index.absences.get(&format!("{pointer}/{}", items.len()));
            let rejected = index.get_rejected(&pointer);
            if end.is_some() || !rejected.is_empty() {
                let features = describe_absence(true, end.copied(), rejected);
                add_claim(&pointer, ClaimKind::ListEnd, features);
            }
        }
    }
    for pointer in &index.omitted_members {
        let features = describe_absence(false, None, index.get_rejected(pointer));
        add_claim(pointer, ClaimKind::Absence, features);
    }
    claims
}

/// The pattern and the folded form of each scalar of `value`.
fn collect_facts(value: Option<&Value>) -> HashSet<(String, String)> {
    let scalars = value.into_iter().flat_map(list_scalars);
    (scalars.map(|(pattern, it)| (pattern, get_key(&to_line(it))))).collect()
}

impl Claim {
    /// Whether the label `expected` agrees with this claim of `value`. Strings are compared by their
    /// letters and digits, and a list's items in any order.
    pub fn is_correct(&self, value: &Value, expected: &Value) -> bool {
        let [part, expected_part] = [value, expected].map(|it| it.pointer(&self.pointer));
        match self.kind {
            ClaimKind::Scalar => collect_facts(Some(expected))
                .contains(&(get_pattern(&self.pointer), get_key(&to_line(&part)))),
            ClaimKind::Absence => expected_part.is_none_or(Value::is_null),
            ClaimKind::ListEnd => collect_facts(expected_part).is_subset(&collect_facts(part)),
            ClaimKind::Sequence => collect_facts(expected_part) == collect_facts(part),
            ClaimKind::Container => expected_part.is_some_and(|it| !it.is_null()),
        }
    }
}
