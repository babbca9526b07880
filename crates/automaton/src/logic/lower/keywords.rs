//! The term of one subschema, keyword by keyword.

use maskwright_schema::{Keyword, NodeId, Outline, Types, ValueId};

use super::{KeywordLocation, Lowering, Polarity};
use crate::logic::atoms::Field;
use crate::logic::{Kind, List, Split, Term};
use crate::number::{Decimal, MAX_MAGNITUDE};
use crate::pattern::PatternError;
use crate::support::Set;

/// No whitespace at either end, by Unicode's `White_Space`.
const TRIMMED: &str = r"^(?:[^\p{White_Space}](?:[^]*[^\p{White_Space}])?)?$";

/// The constraints of one node on the value itself, by type.
#[derive(Default)]
struct Parts {
    number: List,
    string: List,
    array: List,
    object: List,
}

impl Lowering<'_, '_> {
    pub(super) fn lower(&mut self, node: NodeId, polarity: Polarity) -> Term {
        let (mut whole, mut parts, mut own) = (List::new(), Parts::default(), Split::ALL);
        let mut has_object_constraint = false;
        for (index, keyword) in self.schema.keywords(node).iter().enumerate() {
            let location = (node, index);
            if self.is_ignored(location) {
                whole.push(polarity.get_ignored_term());
                continue;
            }
            let outcome = match keyword {
                Keyword::Type(types) => {
                    self.narrow(&mut own, self.lower_types(*types, polarity), &mut parts);
                    Ok(())
                }
                Keyword::Enum(list) => self
                    .lower_constants(self.schema.items(*list))
                    .map(|split| self.narrow(&mut own, (split, None), &mut parts)),
                Keyword::Const(value) => self
                    .lower_constants(&[*value])
                    .map(|split| self.narrow(&mut own, (split, None), &mut parts)),
                // The text may spell a date or a time in any way, so the validator checks it.
                Keyword::Verbatim
                    if !Outline::possible(self.schema, &[node])
                        .list_temporal_formats()
                        .is_empty() =>
                {
                    Ok(())
                }
                Keyword::Properties(_)
                | Keyword::PatternProperties(_)
                | Keyword::AdditionalProperties(_)
                | Keyword::PropertyNames(_)
                | Keyword::Required(_)
                | Keyword::MinProperties(_)
                | Keyword::MaxProperties(_) => {
                    has_object_constraint = !polarity.strings_only;
                    Ok(())
                }
                _ => {
                    self.add_combinator(keyword, polarity, &mut whole);
                    if !polarity.strings_only {
                        self.add_container_rule(
                            location, keyword, polarity, &mut parts, &mut whole,
                        );
                    }
                    self.add_scalar_rule(keyword, polarity, &mut parts)
                }
            };
            self.pattern_errors
                .extend(outcome.err().map(|pattern_error| (location, pattern_error)));
        }
        if has_object_constraint && own.object != Term::FALSE {
            parts
                .object
                .push(self.lower_object_constraint(node, polarity));
        }
        let solver = &mut *self.solver;
        let mut all = |own: Term, parts: List| {
            if parts.is_empty() {
                own
            } else {
                solver.and(parts.into_iter().chain([own]))
            }
        };
        let own = Split {
            literals: own.literals,
            number: all(own.number, parts.number),
            string: all(own.string, parts.string),
            array: all(own.array, parts.array),
            object: all(own.object, parts.object),
        };
        whole.push(solver.build_value_term(own));
        solver.and(whole)
    }

    /// The types as a split, and whether its numbers must be integers or must not.
    fn lower_types(&self, types: Types, polarity: Polarity) -> (Split, Option<bool>) {
        let has = |own| Term::from_bool(types.intersects(own));
        let literals = u8::from(types.intersects(Types::NULL))
            | (6 * u8::from(types.intersects(Types::BOOLEAN)));
        let (string, array, object) = (has(Types::STRING), has(Types::ARRAY), has(Types::OBJECT));
        let exact = has(Types::INTEGER) != has(Types::FRACTION)
            && !(self.lowering_options.no_limits && polarity.asserted);
        (
            Split {
                literals,
                number: has(Types::NUMBER),
                string,
                array,
                object,
            },
            exact.then(|| types.intersects(Types::INTEGER)),
        )
    }

    fn narrow(
        &mut self,
        own: &mut Split,
        (split, integers): (Split, Option<bool>),
        parts: &mut Parts,
    ) {
        *own = if *own == Split::ALL {
            split
        } else {
            self.solver.join(&[*own, split], false)
        };
        if let Some(integers) = integers {
            let one = self.solver.intern_number(Decimal::ONE);
            parts.number.push(
                self.solver
                    .intern_atom(Kind::MultipleOf(one))
                    .negated_if(!integers),
            );
        }
    }

    fn lower_constants(&mut self, values: &[ValueId]) -> Result<Split, PatternError> {
        self.solver
            .build_enum_split(self.schema, values)
            .ok_or_else(create_magnitude_error)
    }

    pub(super) fn lower_pattern(&mut self, pattern: &str) -> Result<Term, PatternError> {
        let re = self.solver.patterns.compile_pattern(pattern)?;
        Ok(self.solver.build_match_term(re))
    }

    fn add_scalar_rule(
        &mut self,
        keyword: &Keyword,
        polarity: Polarity,
        parts: &mut Parts,
    ) -> Result<(), PatternError> {
        let (schema, solver) = (self.schema, &mut *self.solver);
        let mut about_number = |value: ValueId, atom: fn(u32) -> Kind| {
            let id = solver
                .parse_bounded_number(schema.text(value))
                .ok_or_else(create_magnitude_error)?;
            Ok(solver.intern_atom(atom(id)))
        };
        match *keyword {
            Keyword::Minimum(value) => parts
                .number
                .push(about_number(value, |id| Kind::Above(id, true))?),
            Keyword::ExclusiveMinimum(value) => parts
                .number
                .push(about_number(value, |id| Kind::Above(id, false))?),
            Keyword::Maximum(value) => parts
                .number
                .push(!about_number(value, |id| Kind::Above(id, false))?),
            Keyword::ExclusiveMaximum(value) => parts
                .number
                .push(!about_number(value, |id| Kind::Above(id, true))?),
            Keyword::MultipleOf(value) => parts.number.push(about_number(value, Kind::MultipleOf)?),
            Keyword::PlainInteger => parts.number.push(solver.intern_atom(Kind::BareInteger)),
            Keyword::MinLength(length) => parts.string.push(solver.min_length(length)),
            Keyword::MaxLength(length) => parts
                .string
                .push(!solver.min_length(length.saturating_add(1))),
            Keyword::Pattern(pattern) => {
                parts.string.push(self.lower_pattern(schema.text(pattern))?)
            }
            Keyword::Format(format) => {
                let (re, max_length) = solver.patterns.compile_format(format, !polarity.asserted);
                parts.string.push(solver.build_match_term(re));
                parts
                    .string
                    .extend(max_length.map(|length| !solver.min_length(length + 1)));
            }
            Keyword::Trim if polarity.asserted => parts.string.push(self.lower_pattern(TRIMMED)?),
            Keyword::Verbatim if polarity.asserted && self.lowering_options.has_record => {
                let spans = solver.patterns.build_substrings();
                parts.string.push(solver.build_match_term(spans));
            }
            _ => {}
        }
        Ok(())
    }

    fn lower_each(&mut self, nodes: &[NodeId], polarity: Polarity) -> List {
        nodes
            .iter()
            .map(|&node| self.read(node, polarity))
            .collect()
    }

    fn add_combinator(&mut self, keyword: &Keyword, polarity: Polarity, whole: &mut List) {
        match keyword {
            Keyword::Never => whole.push(Term::FALSE),
            Keyword::Ref(node) => whole.push(self.read(*node, polarity)),
            Keyword::Not(node) => whole.push(!self.read(*node, polarity.flip())),
            Keyword::AllOf(nodes) => whole.append(&mut self.lower_each(nodes, polarity)),
            Keyword::AnyOf(nodes) => {
                let branches = self.lower_each(nodes, polarity);
                whole.push(self.solver.or(branches));
            }
            Keyword::OneOf(nodes) => {
                let (asserted, denied) = (
                    self.lower_each(nodes, polarity),
                    self.lower_each(nodes, polarity.flip()),
                );
                let (asserted, denied) = (
                    self.solver.build_tuple(asserted),
                    self.solver.build_tuple(denied),
                );
                whole.push(self.solver.intern_atom(Kind::OneOf(asserted, denied)));
            }
            &Keyword::If {
                condition,
                then,
                otherwise,
            } => {
                if let Some(then) = then {
                    let cases = [
                        !self.read(condition, polarity.flip()),
                        self.read(then, polarity),
                    ];
                    whole.push(self.solver.or(cases));
                }
                if let Some(otherwise) = otherwise {
                    let cases = [
                        self.read(condition, polarity),
                        self.read(otherwise, polarity),
                    ];
                    whole.push(self.solver.or(cases));
                }
            }
            _ => {}
        }
    }

    fn add_container_rule(
        &mut self,
        location: KeywordLocation,
        keyword: &Keyword,
        polarity: Polarity,
        parts: &mut Parts,
        whole: &mut List,
    ) {
        match *keyword {
            Keyword::PrefixItems(ref nodes) => {
                for (index, test) in (0..).zip(self.lower_each(nodes, polarity)) {
                    parts
                        .array
                        .push(self.solver.build_all_items_term(index, index + 1, test));
                }
            }
            Keyword::Items { from, schema } => {
                let test = self.read(schema, polarity);
                parts.array.push(
                    self.solver
                        .build_all_items_term(from as u64, u64::MAX, test),
                );
            }
            Keyword::MinItems(count) => parts.array.push(self.solver.build_min_items_term(count)),
            Keyword::MaxItems(count) => parts
                .array
                .push(!self.solver.build_min_items_term(count.saturating_add(1))),
            Keyword::UniqueItems => parts
                .array
                .push(self.solver.intern_atom(Kind::Unique(Term::FALSE))),
            Keyword::Contains {
                schema, min, max, ..
            } => {
                let test = self.read(schema, polarity);
                parts
                    .array
                    .push(self.solver.build_items_term(0, u64::MAX, test, min));
                if let Some(max) = max {
                    let test = self.read(schema, polarity.flip());
                    parts.array.push(!self.solver.build_items_term(
                        0,
                        u64::MAX,
                        test,
                        max.saturating_add(1),
                    ));
                }
            }
            Keyword::UnevaluatedItems(schema) => {
                whole.push(self.lower_unevaluated_items(location.0, schema, polarity))
            }
            Keyword::UnevaluatedProperties(schema) => {
                whole.push(self.lower_unevaluated_properties(location.0, schema, polarity))
            }
            Keyword::DependentRequired(ref dependencies) => {
                for &(key, needed) in dependencies {
                    let mut fields: Vec<Field> = self
                        .schema
                        .items(needed)
                        .iter()
                        .map(|&key| self.build_field(key, Term::TRUE, true))
                        .collect();
                    let mut seen = Set::default();
                    fields.retain(|field| seen.insert(field.name));
                    let cases = [
                        self.forbid_key(key),
                        self.solver.build_object_constraint(fields),
                    ];
                    parts.object.push(self.solver.or(cases));
                }
            }
            Keyword::DependentSchemas(ref dependencies) => {
                for &(key, node) in dependencies {
                    let object = self.forbid_key(key);
                    let cases = [
                        self.solver.build_value_term(Split {
                            object,
                            ..Split::ALL
                        }),
                        self.read(node, polarity),
                    ];
                    whole.push(self.solver.or(cases));
                }
            }
            _ => {}
        }
    }
}

fn create_magnitude_error() -> PatternError {
    PatternError::Unsupported(format!(
        "a number with more than {MAX_MAGNITUDE} digits before or after the point"
    ))
}
