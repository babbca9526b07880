//! The terms of `const` and `enum`.

use std::sync::Arc;

use maskwright_schema::{Config, Schema, Value, ValueId};

use super::atoms::Field;
use super::{Kind, ObjectConstraint, Solver, Sort, Split, Term, Terms};
use crate::number::Decimal;
use crate::support::{intern, with_stack_growth};

impl Terms {
    pub(super) fn build_among_term(&mut self, sort: Sort, mut ids: Vec<u32>) -> Term {
        ids.sort_unstable();
        ids.dedup();
        if ids.is_empty() {
            Term::FALSE
        } else {
            self.intern_atom(Kind::Among(sort, Arc::from(ids)))
        }
    }

    /// The ids in an `Among` atom; none for any other.
    pub(super) fn get_constant_ids(&self, atom: Term) -> &[u32] {
        match self.get_kind(atom) {
            Kind::Among(_, ids) => ids,
            _ => &[],
        }
    }

    /// Whether exactly one string or number satisfies `term`. Two such terms have no value in
    /// common.
    pub(super) fn is_one_scalar(&self, term: Term) -> bool {
        let &Kind::Split(split) = self.get_kind(term) else {
            return false;
        };
        let is_one =
            |formula: Term| !formula.is_negated() && self.get_constant_ids(formula).len() == 1;
        let Split { number, string, .. } = split;
        !term.is_negated()
            && (is_one(number)
                && split
                    == Split {
                        number,
                        ..Split::NONE
                    }
                || is_one(string)
                    && split
                        == Split {
                            string,
                            ..Split::NONE
                        })
    }

    pub(super) fn intern_number(&mut self, number: Decimal) -> u32 {
        intern(&mut self.numbers, number).0
    }
}

impl Solver<'_> {
    /// The split for exactly these values, or `None` if a number exceeds the supported magnitude.
    pub(super) fn build_enum_split(
        &mut self,
        schema: &Schema,
        values: &[ValueId],
    ) -> Option<Split> {
        let (mut literals, mut numbers, mut names, mut arrays, mut objects) =
            (0, vec![], vec![], vec![], vec![]);
        for &value in values {
            match schema.value(value) {
                Value::Null => literals |= 1,
                Value::Bool(truth) => literals |= 2 << u8::from(truth),
                Value::Number(text) => numbers.push(self.parse_bounded_number(text)?),
                Value::String(text) => names.push(self.names.intern(text).0),
                Value::Array(items) => {
                    let length = items.len() as u64;
                    let mut parts = vec![
                        self.build_min_items_term(length),
                        !self.build_min_items_term(length + 1),
                    ];
                    for (index, &item) in (0..).zip(items) {
                        let test = self.build_const_term(schema, item)?;
                        parts.push(self.build_all_items_term(index, index + 1, test));
                    }
                    arrays.push(self.and(parts));
                }
                Value::Object(members) => {
                    let mut fields = Vec::new();
                    for &(key, value) in members {
                        let (name, test) = (
                            self.names.intern(schema.text(key)),
                            self.build_const_term(schema, value)?,
                        );
                        fields.push(Field::new(name, test, true));
                    }
                    objects.push(self.intern_object_constraint(ObjectConstraint {
                        fields,
                        rules: vec![(Term::TRUE, Term::FALSE)],
                        ..ObjectConstraint::ANY
                    }));
                }
            }
        }
        Some(Split {
            literals,
            number: self.build_among_term(Sort::Number, numbers),
            string: self.build_among_term(Sort::String, names),
            array: self.or(arrays),
            object: self.or(objects),
        })
    }

    pub(super) fn parse_bounded_number(&mut self, text: &str) -> Option<u32> {
        Some(Decimal::parse(text.as_bytes()))
            .filter(Decimal::is_within_max_magnitude)
            .map(|number| self.intern_number(number))
    }

    fn build_const_term(&mut self, schema: &Schema, value: ValueId) -> Option<Term> {
        let split = with_stack_growth(|| self.build_enum_split(schema, &[value]))?;
        Some(self.build_value_term(split))
    }

    /// The values of a comma-separated list of JSON texts. A list that exceeds the schema loader's
    /// limits exhausts the fuel.
    pub fn parse_enum_term(&mut self, texts: &str) -> Term {
        let split = Schema::parse(&format!(r#"{{"const":[{texts}]}}"#), &Config::default())
            .ok()
            .and_then(|holder| {
                let list = holder.get(holder.source(holder.root()), "const")?;
                self.build_enum_split(&holder, holder.items(list))
            });
        if split.is_none() {
            self.patterns.fuel = -1;
        }
        self.build_value_term(split.unwrap_or(Split::NONE))
    }
}
