//! Describes a schema as a list of fields, which a small model follows better than JSON Schema.
//!
//! Bounds on numbers and lengths of strings are left out on purpose. A model that is told "at most
//! 100" writes 100 where the text says 250, and the result could no longer be seen to be clipped.

use std::collections::{HashMap, HashSet};

use maskwright_core::ValueKind;
use maskwright_schema::{Format, Keyword, NodeId, Outline, Schema, Types, Value, ValueId};

use crate::Error;
use crate::limits::describe_limits;
use crate::values::FieldKind;

/// Past this size a subschema is described only once, since repeats can grow exponentially.
const MAX_REPEATING_BYTES: usize = 16 << 10;
/// A longer list fits no model's context. Each subschema that is searched for fields counts a byte.
const MAX_BYTES: usize = 4 << 20;
const MAX_CHOICES: usize = 300;
/// Of a longer `enum`. A part of it can only show the format, and more would just slow the start.
const SAMPLE_CHOICES: usize = 12;
const MAX_DEPTH: usize = 12;

/// One line for each field, with nested fields indented under their parent.
pub(super) fn format_field_list(schema: &Schema, is_masked: bool) -> Result<String, Error> {
    let mut writer = FieldListWriter {
        schema,
        is_masked,
        described: HashMap::new(),
        visited_nodes: HashSet::new(),
        listed_nodes: HashSet::new(),
        byte_count: 0,
    };
    let outline = Outline::certain(schema, &[schema.root()]);
    let described_value = writer.describe_value(&outline, "the answer", 0);
    let mut lines = Vec::new();
    lines.extend(outline.description().map(str::to_owned));
    if described_value.kind != "object" {
        lines.push(format!("The answer is: {}", described_value.kind));
    }
    lines.extend(described_value.lines);
    lines.extend(writer.list_remaining_fields());
    match writer.byte_count > MAX_BYTES {
        true => Err(Error::FieldListTooLong {
            max_bytes: MAX_BYTES,
        }),
        false => Ok(lines.join("\n")),
    }
}

/// A value's kind in a few words, and the lines of its fields.
#[derive(Default)]
struct ValueDescription {
    kind: String,
    lines: Vec<String>,
}

struct FieldListWriter<'s> {
    schema: &'s Schema,
    /// Whether code converts the dates that the model copies.
    is_masked: bool,
    /// Each object that has been described, with the name of its field. This ends recursion.
    described: HashMap<NodeId, String>,
    /// The subschemas that have been described.
    visited_nodes: HashSet<NodeId>,
    /// The subschemas of the fields that have a line.
    listed_nodes: HashSet<NodeId>,
    /// An estimate of the list's size.
    byte_count: usize,
}

impl FieldListWriter<'_> {
    fn describe_nodes(&mut self, nodes: &[NodeId], name: &str, depth: usize) -> ValueDescription {
        self.describe_value(&Outline::certain(self.schema, nodes), name, depth + 1)
    }

    fn describe_value(
        &mut self,
        outline: &Outline<'_>,
        name: &str,
        depth: usize,
    ) -> ValueDescription {
        self.byte_count += 1;
        if depth > MAX_DEPTH || self.byte_count > MAX_BYTES {
            return ValueDescription::new("any value");
        }
        let visited_count = self.visited_nodes.len();
        self.visited_nodes.extend(outline.nodes());
        let is_repeat = self.visited_nodes.len() == visited_count && !outline.nodes().is_empty();
        if is_repeat && self.byte_count >= MAX_REPEATING_BYTES {
            return ValueDescription::new("as above");
        }
        if let Some(choices) = outline.choices() {
            return ValueDescription::new(self.format_choices(choices));
        }
        if let Some(kind) = self.describe_decimal(outline) {
            return ValueDescription::new(kind);
        }
        let types = outline.types();
        let has_fields = types.intersects(Types::OBJECT) && !outline.fields().is_empty();
        if !has_fields && !outline.branches().is_empty() {
            return self.describe_branches(outline.branches(), name, depth);
        }
        let has_items = types.intersects(Types::ARRAY) && !outline.item(0).is_empty();
        let types = match types {
            Types::ALL if has_fields => Types::OBJECT,
            Types::ALL if has_items => Types::ARRAY,
            Types::ALL => return ValueDescription::new("any value"),
            types => types,
        };

        let mut alternatives = Vec::new();
        if types.intersects(Types::OBJECT) {
            alternatives.push(self.describe_object(outline, name, depth));
        }
        if types.intersects(Types::ARRAY) {
            alternatives.push(self.describe_array(outline, name, depth));
        }
        if types.intersects(Types::STRING) {
            alternatives.push(ValueDescription::new(self.describe_string(outline)));
        }
        if types.intersects(Types::FRACTION) {
            alternatives.push(ValueDescription::new("number"));
        } else if types.intersects(Types::INTEGER) {
            alternatives.push(ValueDescription::new("integer"));
        }
        if types.intersects(Types::BOOLEAN) {
            alternatives.push(ValueDescription::new("true or false"));
        }
        if types.intersects(Types::NULL) {
            alternatives.push(ValueDescription::new("null"));
        }
        ValueDescription::from_alternatives(alternatives)
    }

    /// A number that may be written as a string is described as a number alone.
    fn describe_decimal(&self, outline: &Outline<'_>) -> Option<&'static str> {
        let outline = Outline::possible(self.schema, outline.nodes());
        let types = outline.named_types();
        let kind = if types.intersects(Types::NULL) {
            "number or null"
        } else {
            "number"
        };
        (types.intersects(Types::STRING) && FieldKind::new(&outline) == FieldKind::Number)
            .then_some(kind)
    }

    fn format_choices(&mut self, choices: &[ValueId]) -> String {
        let mut words = Vec::new();
        let is_null = |value: &&ValueId| matches!(self.schema.value(**value), Value::Null);
        let is_sample = choices.len() > MAX_CHOICES;
        let stride = if is_sample {
            choices.len().div_ceil(SAMPLE_CHOICES)
        } else {
            1
        };
        for &choice in choices.iter().filter(|it| !is_null(it)).step_by(stride) {
            words.push(self.schema.to_json(choice));
        }
        let mut kind = self.count_bytes(words.join(", "));
        if is_sample {
            kind += " and others";
        }
        match choices.iter().find(is_null) {
            Some(_) if kind.is_empty() => "null".to_owned(),
            Some(_) => kind + " or null",
            None => kind,
        }
    }

    fn describe_branches(
        &mut self,
        branches: &[NodeId],
        name: &str,
        depth: usize,
    ) -> ValueDescription {
        let mut alternatives = Vec::new();
        for &branch in branches.iter().take(MAX_CHOICES) {
            if self.byte_count > MAX_BYTES {
                break;
            }
            let outline = Outline::certain(self.schema, &[branch]);
            let mut described_value = self.describe_value(&outline, name, depth + 1);
            if let Some(description) = outline.description() {
                described_value.kind += &self.count_bytes(format!(" ({description})"));
            }
            alternatives.push(described_value);
        }
        ValueDescription::from_alternatives(alternatives)
    }

    fn describe_object(
        &mut self,
        outline: &Outline<'_>,
        name: &str,
        depth: usize,
    ) -> ValueDescription {
        let schema = self.schema;
        let has_properties = |node: &&NodeId| {
            (schema.keywords(**node).iter()).any(|it| matches!(it, Keyword::Properties(_)))
        };
        // Only an object with one source of fields is surely the same wherever it appears.
        if let [&node] = outline
            .nodes()
            .iter()
            .filter(has_properties)
            .collect::<Vec<_>>()[..]
        {
            if let Some(first) = self.described.get(&node) {
                return ValueDescription::new(format!("object with the fields of {first}"));
            }
            self.described.insert(node, name.to_owned());
        }

        let mut lines = Vec::new();
        let fields = outline.fields().into_iter();
        let fields = fields.map(|it| (it.name, it.nodes, it.is_required));
        let others = Some(outline.other_members()).filter(|nodes| !nodes.is_empty());
        for (name, nodes, is_required) in fields.chain(others.map(|it| ("other keys", it, false))) {
            if self.byte_count > MAX_BYTES {
                break;
            }
            self.listed_nodes.extend(&nodes);
            let field = Outline::certain(schema, &nodes);
            let mut described_value = self.describe_value(&field, name, depth + 1);
            if let Some(default) = field
                .find_annotation("default")
                .filter(|&it| !matches!(schema.value(it), Value::Null))
            {
                described_value.kind += &self.count_bytes(format!(
                    ", {} unless the text says otherwise",
                    schema.to_json(default)
                ));
            }
            lines.extend(self.format_field(
                name,
                described_value,
                is_required,
                field.description(),
            ));
        }
        if !lines.is_empty() && !outline.branches().is_empty() {
            lines.extend(
                self.describe_branches(outline.branches(), name, depth)
                    .lines,
            );
        }
        ValueDescription {
            kind: "object".to_owned(),
            lines,
        }
    }

    /// The field's line, and the indented lines of `described_value`.
    fn format_field(
        &mut self,
        name: &str,
        described_value: ValueDescription,
        is_required: bool,
        description: Option<&str>,
    ) -> Vec<String> {
        let optional = if is_required { "" } else { ", optional" };
        let description =
            self.count_bytes(description.map(|it| format!(": {it}")).unwrap_or_default());
        self.byte_count += name.len() + 16;
        let mut lines = vec![format!(
            "- {name} ({}{optional}){description}",
            described_value.kind
        )];
        lines.extend(described_value.lines.iter().map(|line| format!("  {line}")));
        lines
    }

    /// The lines of the fields that the nested list left out, each under its dotted path: those
    /// below `MAX_DEPTH`, in a branch past `MAX_CHOICES` or in a second union, and conditional
    /// ones.
    fn list_remaining_fields(&mut self) -> Vec<String> {
        let mut lines = Vec::new();
        // Each field's name, with the index of the enclosing field.
        let mut names: Vec<(&str, Option<usize>)> = Vec::new();
        let mut searched_nodes = HashSet::new();
        let mut pending = vec![(vec![self.schema.root()], None)];
        while let Some((nodes, parent)) = pending.pop() {
            let searched_count = searched_nodes.len();
            searched_nodes.extend(nodes.iter().copied());
            if searched_nodes.len() == searched_count || self.byte_count > MAX_BYTES {
                continue;
            }
            let outline = Outline::possible(self.schema, &nodes);
            self.byte_count += outline.nodes().len();
            let types = outline.named_types();
            let allows = |kind| types == Types::NONE || types.intersects(kind);
            if allows(Types::ARRAY) {
                pending.push((outline.items().nodes().to_vec(), parent));
            }
            if !allows(Types::OBJECT) {
                continue;
            }
            pending.push((outline.other_members(), parent));
            for field in outline.fields() {
                let index = names.len();
                names.push((field.name, parent));
                self.byte_count += 1;
                let is_listed = field.nodes.iter().any(|it| self.listed_nodes.contains(it));
                if !is_listed && !field.nodes.is_empty() && self.byte_count <= MAX_BYTES {
                    let indices = std::iter::successors(Some(index), |&it| names[it].1);
                    let mut path = Vec::from_iter(indices.map(|it| names[it].0));
                    path.reverse();
                    let path = path.join(".");
                    self.listed_nodes.extend(&field.nodes);
                    // The nodes come from different branches, so they are alternatives.
                    let described_value = self.describe_branches(&field.nodes, &path, 0);
                    lines.extend(self.format_field(&path, described_value, false, None));
                }
                pending.push((field.nodes, Some(index)));
            }
        }
        lines
    }

    fn describe_array(
        &mut self,
        outline: &Outline<'_>,
        name: &str,
        depth: usize,
    ) -> ValueDescription {
        let tuple = outline.keywords().find_map(|keyword| match keyword {
            Keyword::PrefixItems(nodes) => Some(nodes.len().min(MAX_CHOICES)),
            _ => None,
        });
        let items = (0..tuple.unwrap_or(1)).map(|index| outline.item(index));
        let items: Vec<ValueDescription> = items
            .map(|it| self.describe_nodes(&it, name, depth))
            .collect();
        let kinds: Vec<&str> = items.iter().map(|item| &*item.kind).collect();
        let mut kind = vec![format!("list of {}", kinds.join(", then "))];
        kind.extend(describe_limits(self.schema, outline, ValueKind::Array));
        ValueDescription {
            kind: kind.join(", "),
            lines: items.into_iter().flat_map(|item| item.lines).collect(),
        }
    }

    fn describe_string(&mut self, outline: &Outline<'_>) -> String {
        let mut kind = match outline.format() {
            Some(Format::Date) if self.is_masked => "date, in the words of the text",
            Some(Format::DateTime) if self.is_masked => "date and time, in the words of the text",
            Some(Format::Time) if self.is_masked => "time, in the words of the text",
            Some(Format::Date) => "date as YYYY-MM-DD",
            Some(Format::DateTime) => "date and time as YYYY-MM-DDThh:mm:ssZ",
            Some(Format::Time) => "time as hh:mm:ssZ",
            Some(Format::Duration) => "ISO 8601 duration",
            Some(format) => format.name(),
            None => "string",
        }
        .to_owned();
        if (outline.keywords()).any(|keyword| matches!(keyword, Keyword::Verbatim)) {
            kind += " copied from the text";
        }
        // A long pattern tells a model nothing.
        if let Some(pattern) = outline.pattern().filter(|pattern| pattern.len() <= 80) {
            kind += &self.count_bytes(format!(" matching {pattern}"));
        }
        kind
    }

    /// Adds the length of `text` to `byte_count`, and returns `text`.
    fn count_bytes(&mut self, text: String) -> String {
        self.byte_count += text.len();
        text
    }
}

impl ValueDescription {
    fn new(kind: impl Into<String>) -> ValueDescription {
        ValueDescription {
            kind: kind.into(),
            lines: Vec::new(),
        }
    }

    /// Where several alternatives have fields, each gets a heading.
    fn from_alternatives(alternatives: Vec<ValueDescription>) -> ValueDescription {
        let has_headings = alternatives
            .iter()
            .filter(|it| !it.lines.is_empty())
            .count()
            > 1;
        let (mut kinds, mut lines) = (Vec::new(), Vec::new());
        for described_value in alternatives {
            if has_headings && !described_value.lines.is_empty() {
                let word = if lines.is_empty() { "Either" } else { "Or" };
                lines.push(format!("{word} {}:", described_value.kind));
                kinds.push("one of the following".to_owned());
            } else {
                kinds.push(described_value.kind);
            }
            lines.extend(described_value.lines);
        }
        kinds.dedup();
        ValueDescription {
            kind: kinds.join(" or "),
            lines,
        }
    }
}
