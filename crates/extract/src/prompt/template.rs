//! An output template with placeholders, which shows an unmasked model the expected structure.

use maskwright_contract::to_line;
use maskwright_schema::{NodeId, Outline, Schema, Types, Value};

/// The maximum number of values in a template. Past them, a recursive schema ends in `...`.
const MAX_VALUES: usize = 200;
const MAX_DEPTH: usize = 6;

pub(super) fn format_instruction(schema: &Schema) -> String {
    let mut writer = TemplateWriter {
        schema,
        value_count: 0,
        has_choices: false,
    };
    let placeholder = writer.format_value(&[schema.root()], 0);
    let choices = if writer.has_choices {
        "Use only the listed values, or null. "
    } else {
        ""
    };
    format!("{choices}Your whole answer must be JSON in exactly this form: {placeholder}")
}

/// Writes a template such as `{"city": "...", "country": null}`.
struct TemplateWriter<'s> {
    schema: &'s Schema,
    value_count: usize,
    has_choices: bool,
}

impl TemplateWriter<'_> {
    fn format_value(&mut self, nodes: &[NodeId], depth: usize) -> String {
        self.value_count += 1;
        if depth > MAX_DEPTH || self.value_count > MAX_VALUES {
            return "...".to_owned();
        }
        let outline = Outline::certain(self.schema, nodes);
        let (types, fields) = (outline.types(), outline.fields());
        let placeholder = match outline.choices() {
            Some([only]) => return self.schema.to_json(*only),
            Some(choices) => {
                self.has_choices = true;
                match choices
                    .iter()
                    .any(|&choice| matches!(self.schema.value(choice), Value::Null))
                {
                    true => "null",
                    false => "\"...\"",
                }
            }
            None if types != Types::ALL && types.intersects(Types::NULL) && depth > 0 => "null",
            None if !fields.is_empty() => {
                let shown = fields.iter().take(MAX_VALUES);
                let members = shown.map(|field| {
                    format!(
                        "{}: {}",
                        to_line(field.name),
                        self.format_value(&field.nodes, depth + 1)
                    )
                });
                return format!("{{{}}}", members.collect::<Vec<_>>().join(", "));
            }
            None if !outline.branches().is_empty() => {
                let branches = outline.branches().iter().take(MAX_VALUES);
                let mut templates: Vec<String> = branches
                    .map(|&branch| self.format_value(&[branch], depth + 1))
                    .collect();
                templates.dedup();
                match templates.iter().any(|it| it == "null") && depth > 0 {
                    true => "null",
                    false => return templates.join(" or "),
                }
            }
            None if types == Types::ARRAY => {
                return format!("[{}]", self.format_value(&outline.item(0), depth + 1));
            }
            None if types == Types::OBJECT => "{...}",
            None if types == Types::STRING => "\"...\"",
            None => "...",
        };
        placeholder.to_owned()
    }
}
