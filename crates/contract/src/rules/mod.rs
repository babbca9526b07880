//! Business rules: `x-rules`, on `zen-expression`, with exact decimals and dates.

mod guards;
mod inference;
mod lower;
mod syntax;

use std::sync::Arc;

use bumpalo::Bump;
use maskwright_schema::{self as loaded, Keyword, NodeId, Outline, Schema, ValueId};
use rust_decimal::Decimal;
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Map, Value};
use zen_expression::compiler::Compiler;
use zen_expression::expression::Standard;
use zen_expression::variable::VariableMap;
use zen_expression::{DateValue, Expression, Variable};

use crate::graph::with_stack_growth;
use crate::{ContractError, Date};
use lower::{Lowering, Usage};

const MAX_RULE_BYTES: usize = 2048;
/// The maximum number of iterations of a rule's nested loops.
const MAX_ITERATIONS: usize = 10_000_000;

pub(crate) struct Rule {
    expression: Expression<Standard>,
    usage: Usage,
    /// The field that a failure is reported at.
    field: Option<String>,
    message: String,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Failure {
    False,
    /// The engine's own error is dropped, since it may quote the value.
    Unevaluable,
}

/// The rules of each subschema that has any.
pub(crate) fn compile_rules(
    schema: &Schema,
) -> Result<FxHashMap<NodeId, Vec<Rule>>, ContractError> {
    let mut rules_by_node = FxHashMap::default();
    let mut parents = None;
    for node in schema.nodes() {
        for keyword in schema.keywords(node) {
            let Keyword::Rules(list) = *keyword else {
                continue;
            };
            let pointer = format!("{}/x-rules", schema.pointer(node));
            let object = outline_rule_object(
                schema,
                node,
                parents.get_or_insert_with(|| map_parents(schema)),
            );
            let rules = schema
                .items(list)
                .iter()
                .enumerate()
                .map(|(index, &entry)| {
                    Rule::new(schema, entry, &object).map_err(|message| {
                        ContractError::new(format!("{pointer}/{index}"), message)
                    })
                });
            rules_by_node.insert(node, rules.collect::<Result<_, _>>()?);
        }
    }
    Ok(rules_by_node)
}

/// For each subschema, the subschemas that apply it in place.
fn map_parents(schema: &Schema) -> FxHashMap<NodeId, Vec<NodeId>> {
    let mut parents = FxHashMap::<_, Vec<_>>::default();
    for node in schema.nodes() {
        for keyword in schema.keywords(node) {
            keyword.for_each_part(|part| parents.entry(part).or_default().push(node));
        }
    }
    parents
}

/// The object that the rules of `node` see. A rule under `then` may name its parent's fields.
fn outline_rule_object<'s>(
    schema: &'s Schema,
    node: NodeId,
    parents: &FxHashMap<NodeId, Vec<NodeId>>,
) -> Outline<'s> {
    let (mut found, mut seen, mut next) = (vec![node], FxHashSet::default(), 0);
    while let Some(part) = found.get(next).copied() {
        next += 1;
        found.extend(
            parents
                .get(&part)
                .into_iter()
                .flatten()
                .filter(|parent| seen.insert(**parent)),
        );
    }
    Outline::possible(schema, &found)
}

impl Rule {
    fn new(schema: &Schema, entry: ValueId, object: &Outline<'_>) -> Result<Rule, String> {
        let [Some(source), message, field] = read_entry(schema, entry)? else {
            return Err(r#"needs a "rule""#.to_owned());
        };
        if source.len() > MAX_RULE_BYTES {
            return Err(format!(
                "the rule is over {MAX_RULE_BYTES} bytes; split it in two"
            ));
        }
        if let Some(field) = field {
            inference::resolve_field(object, field)?;
        }
        let arena = Bump::new();
        let tree = syntax::parse(&arena, source)?;
        let (tree, usage) = Lowering::new(&arena, schema, object).lower_rule(tree)?;
        let bytecode = Compiler::new()
            .compile(tree)
            .map(Arc::from)
            .map_err(|error| format!("the rule does not compile: {error}"))?;
        Ok(Rule {
            expression: Expression::new_standard(bytecode),
            field: field.map(str::to_owned).or_else(|| usage.subject.clone()),
            message: message.map_or_else(|| format!("must meet the rule {source}"), str::to_owned),
            usage,
        })
    }

    pub fn uses_today(&self) -> bool {
        self.usage.today
    }

    pub fn field(&self) -> Option<&str> {
        self.field.as_deref()
    }

    pub fn message(&self, failure: Failure) -> String {
        match failure {
            Failure::False => self.message.clone(),
            Failure::Unevaluable => format!("{} (the rule could not be evaluated)", self.message),
        }
    }

    pub fn check(&self, object: &Map<String, Value>, today: Date) -> Result<(), Failure> {
        match self.evaluate(object, today) {
            Some(true) => Ok(()),
            Some(false) => Err(Failure::False),
            None => Err(Failure::Unevaluable),
        }
    }

    fn evaluate(&self, object: &Map<String, Value>, today: Date) -> Option<bool> {
        let mut max_length = self.usage.max_literal_length;
        let mut names = VariableMap::with_capacity(self.usage.fields.len() + 1);
        for field in &self.usage.fields {
            if let Some(value) = object.get(field) {
                names.insert_str(field, to_variable(value, &mut max_length)?);
            }
        }
        if self.usage.today {
            names.insert_str(inference::TODAY, DateValue::from_text(&today.to_string())?);
        }
        if max_length.saturating_pow(self.usage.loop_depth) > MAX_ITERATIONS {
            return None;
        }
        self.expression
            .evaluate(Variable::from_object(names))
            .ok()?
            .as_bool()
    }
}

/// The `rule`, `message` and `field` of one entry.
fn read_entry(schema: &Schema, entry: ValueId) -> Result<[Option<&str>; 3], String> {
    let mut found = [None; 3];
    for &(key, value) in schema.members(entry) {
        let key = schema.text(key);
        let slot = ["rule", "message", "field"]
            .iter()
            .position(|name| *name == key);
        match (slot, schema.value(value)) {
            (Some(slot), loaded::Value::String(text)) => found[slot] = Some(text),
            (Some(_), _) => return Err(format!("{key:?} must be a string")),
            (None, _) => return Err(format!(r#"{key:?} is not "rule", "message" or "field""#)),
        }
    }
    Ok(found)
}

/// `None` if a number has no exact decimal of 28 digits. Raises `max_length` to the longest array.
fn to_variable(value: &Value, max_length: &mut usize) -> Option<Variable> {
    with_stack_growth(|| {
        Some(match value {
            Value::Null => Variable::Null,
            Value::Bool(value) => Variable::Bool(*value),
            Value::Number(number) => Variable::Number(parse_decimal(number.as_str())?),
            Value::String(string) => Variable::String(string.as_str().into()),
            Value::Array(items) => {
                *max_length = items.len().max(*max_length);
                Variable::from_array(
                    items
                        .iter()
                        .map(|item| to_variable(item, max_length))
                        .collect::<Option<_>>()?,
                )
            }
            Value::Object(members) => {
                *max_length = members.len().max(*max_length);
                let members = members.iter().map(|(key, value)| {
                    Some((key.as_str().into(), to_variable(value, max_length)?))
                });
                Variable::from_object(members.collect::<Option<_>>()?)
            }
        })
    })
}

fn parse_decimal(digits: &str) -> Option<Decimal> {
    match digits.split_once(['e', 'E']) {
        None => Decimal::from_str_exact(digits).ok(),
        // `from_scientific` would round a long mantissa.
        Some((mantissa, _)) => Decimal::from_str_exact(mantissa)
            .and_then(|_| Decimal::from_scientific(digits))
            .ok(),
    }
}
