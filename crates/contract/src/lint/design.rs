//! Findings about the values that a schema asks a model for.

use std::collections::VecDeque;

use maskwright_schema::{Format, Keyword, NodeId, Outline, Schema, Types};
use rustc_hash::FxHashSet;

use super::finding::{Check, Finding};
use super::names::{FieldCategory, classify_name};

const MAX_LEVELS: usize = 3;

pub(super) fn check(schema: &Schema, findings: &mut Vec<Finding>) {
    let root = Outline::possible(schema, &[schema.root()]);
    let mut linter = Linter { schema, findings };
    linter.check_version(&root);
    let mut seen = FxHashSet::default();
    let mut pending = VecDeque::from([(root, 1)]);
    while let Some((outline, level)) = pending.pop_front() {
        // Past the limit all levels are alike, which also ends a recursion.
        let Some(&node) = outline
            .nodes()
            .first()
            .filter(|&&node| seen.insert((node, level)))
        else {
            continue;
        };
        linter.check_container(node, &outline, level);
        let below = (level + 1).min(MAX_LEVELS + 2);
        for member in outline.fields().iter().filter(|it| !it.nodes.is_empty()) {
            let field = Outline::possible(schema, &member.nodes);
            linter.check_field(member.name, &field, member.is_required);
            pending.push_back((field, below));
        }
        pending.extend([(outline.items(), below), (outline.other_fields(), below)]);
    }
}

struct Linter<'a> {
    schema: &'a Schema,
    findings: &'a mut Vec<Finding>,
}

impl Linter<'_> {
    fn report(&mut self, check: Check, node: NodeId, message: impl Into<String>, fix: &str) {
        self.findings
            .push(Finding::new(check, self.schema.pointer(node), message, fix));
    }

    fn check_version(&mut self, root: &Outline<'_>) {
        let is_constant = |keyword: &Keyword| match keyword {
            Keyword::Enum(values) => self.schema.items(*values).len() == 1,
            _ => matches!(keyword, Keyword::Const(_)),
        };
        let is_version = |(name, node)| {
            classify_name(name) == Some(FieldCategory::Version)
                && Outline::possible(self.schema, &[node]).has(is_constant)
        };
        if root.properties().next().is_some() && !root.properties().any(is_version) {
            let fix = r#"if results are stored, add a required "schema_version": {"const": 1}"#;
            self.report(
                Check::NoVersion,
                self.schema.root(),
                "a result does not say which version of the schema it follows",
                fix,
            );
        }
    }

    fn check_container(&mut self, node: NodeId, outline: &Outline<'_>, level: usize) {
        let is_list =
            outline.named_types().intersects(Types::ARRAY) || !outline.items().nodes().is_empty();
        let is_object = outline.named_types().intersects(Types::OBJECT)
            || outline.properties().next().is_some();
        if is_enumerated(outline) {
            return;
        }
        if level == MAX_LEVELS + 1 && (is_list || is_object) {
            let message =
                format!("is nested over {MAX_LEVELS} levels deep, where models lose their place");
            self.report(
                Check::DeepNesting,
                node,
                message,
                "flatten it, or extract it in a step of its own",
            );
        }
        if is_list {
            self.check_list(node, outline);
        }
        if is_object && let Some(open) = self.find_open_subschema(node, outline) {
            let fix = r#"list the fields under "properties" and add "additionalProperties": false"#;
            self.report(
                Check::OpenObject,
                open,
                "accepts keys that it does not name, with any value",
                fix,
            );
        }
    }

    fn check_list(&mut self, node: NodeId, outline: &Outline<'_>) {
        let is_closed = outline.has(|keyword| match keyword {
            Keyword::Items { schema: rest, .. } | Keyword::UnevaluatedItems(rest) => {
                matches!(self.schema.keywords(*rest), [Keyword::Never])
            }
            _ => false,
        });
        let items = outline.items();
        let has_finite_items =
            is_enumerated(&items) && outline.has(|keyword| matches!(keyword, Keyword::UniqueItems));
        if !is_closed
            && !has_finite_items
            && !outline.has(|keyword| matches!(keyword, Keyword::MaxItems(_)))
        {
            self.report(
                Check::UncappedList,
                node,
                "has no cap, so a model that repeats itself runs out of tokens",
                r#"add "maxItems""#,
            );
        }
        if !is_closed && items.keywords().next().is_none() {
            self.report(
                Check::UntypedList,
                node,
                "accepts items of any type",
                r#"add "items", such as {"type": "string"}"#,
            );
        }
    }

    /// The subschema, of this object or of one of its alternatives, that allows undeclared keys.
    fn find_open_subschema(&self, node: NodeId, outline: &Outline<'_>) -> Option<NodeId> {
        let closes = |keyword: &Keyword| match keyword {
            Keyword::AdditionalProperties(rest) | Keyword::UnevaluatedProperties(rest) => {
                !self.schema.keywords(*rest).is_empty()
            }
            _ => false,
        };
        if !outline.has(closes) {
            return Some(node);
        }
        let mut is_closed_by_parent = false;
        for &part in outline.nodes() {
            is_closed_by_parent |= self.schema.keywords(part).iter().any(closes);
            for keyword in self
                .schema
                .keywords(part)
                .iter()
                .filter(|_| !is_closed_by_parent)
            {
                let (Keyword::AnyOf(branches) | Keyword::OneOf(branches)) = keyword else {
                    continue;
                };
                let is_open = |branch: Outline<'_>| {
                    branch.named_types().intersects(Types::OBJECT) && !branch.has(closes)
                };
                if let Some(&branch) = branches
                    .iter()
                    .find(|&&branch| is_open(Outline::possible(self.schema, &[branch])))
                {
                    return Some(branch);
                }
            }
        }
        None
    }

    fn check_field(&mut self, name: &str, field: &Outline<'_>, required: bool) {
        let node = field.nodes()[0];
        if matches!(self.schema.keywords(node), [Keyword::Never]) {
            return;
        }
        let description = field
            .nodes()
            .iter()
            .find_map(|&node| self.schema.get(self.schema.source(node), "description"));
        let description = description.map_or("", |text| self.schema.text(text)).trim();
        let is_constant = field.has(|keyword| matches!(keyword, Keyword::Const(_)));
        if description.is_empty() && !is_constant {
            let fix = r#"add a "description": the model reads it"#;
            self.report(
                Check::NoDescription,
                node,
                "has no description, so the model has only its name to go by",
                fix,
            );
        }
        if !required {
            let fix = r#"list it under "required"; if the text may be silent, allow null and say when in the description"#;
            self.report(
                Check::SkippableField,
                node,
                "is optional, and leaving it out is always valid",
                fix,
            );
        } else if field.named_types().intersects(Types::NULL)
            && field.named_types() != Types::NULL
            && !description.contains("null")
        {
            let fix = "say in the description when null is right, and watch its null rate in `decode compare`";
            self.report(
                Check::SkippableField,
                node,
                "is nullable, and null is always valid",
                fix,
            );
        }
        if required && field.named_types().intersects(Types::STRING) && may_be_blank(field) {
            let fix = r#"add "minLength": 1 and "x-trim": true"#;
            self.report(
                Check::BlankString,
                node,
                "is required, yet an empty or blank string meets it",
                fix,
            );
        }
        if let Some(category) = classify_name(name) {
            self.check_category(category, node, field);
        }
    }

    fn check_category(&mut self, category: FieldCategory, node: NodeId, field: &Outline<'_>) {
        let is_copied = field.has(|keyword| matches!(keyword, Keyword::Verbatim));
        let mut sources = field.nodes().iter().map(|&node| self.schema.source(node));
        let is_derived =
            !is_copied && sources.any(|it| self.schema.get(it, "x-verbatim").is_some());
        let is_free_text =
            field.named_types().intersects(Types::STRING) && !is_copied && !is_patterned(field);
        let (check, message, fix) = match category {
            FieldCategory::Status if is_free_text => (
                Check::StatusWithoutEnum,
                "looks like one of a few values, yet takes any string",
                r#"list the values under "enum", with one for "none of these""#,
            ),
            FieldCategory::Money
                if field.named_types().intersects(Types::FRACTION)
                    && !field.has(|keyword| matches!(keyword, Keyword::MultipleOf(_))) =>
            {
                (
                    Check::MoneyAsFloat,
                    "looks like money, with any number of decimals, and most programs will read it as a float",
                    r#"ask for an integer of cents, or add "multipleOf": 0.01 and read it as a decimal"#,
                )
            }
            FieldCategory::Date if is_free_text => (
                Check::DateWithoutFormat,
                "looks like a date, yet takes any string",
                r#"add "format": "date" or "date-time""#,
            ),
            FieldCategory::Timestamp | FieldCategory::Identifier
                if !is_copied && !is_derived && !is_enumerated(field) =>
            {
                (
                    Check::InventedValue,
                    "looks like an id, a timestamp or a hash, which the model can only make up",
                    r#"set it in your program; if it stands in the text, add "x-verbatim": true"#,
                )
            }
            FieldCategory::Confidence => (
                Check::SelfReportedConfidence,
                "asks the model how sure it is, which says little about whether it is right",
                "remove it, and measure accuracy on fixtures with `decode compare`",
            ),
            _ => return,
        };
        self.report(check, node, message, fix);
    }
}

/// Whether the schema lists the values.
fn is_enumerated(outline: &Outline<'_>) -> bool {
    outline.has(|keyword| matches!(keyword, Keyword::Enum(_) | Keyword::Const(_)))
}

fn is_patterned(outline: &Outline<'_>) -> bool {
    // These formats accept the empty string.
    let is_loose = |format| {
        matches!(
            format,
            Format::Regex
                | Format::UriReference
                | Format::IriReference
                | Format::UriTemplate
                | Format::JsonPointer
        )
    };
    is_enumerated(outline)
        || outline.has(|keyword| {
            matches!(keyword, Keyword::Pattern(_))
                || matches!(keyword, Keyword::Format(format) if !is_loose(*format))
        })
}

fn may_be_blank(outline: &Outline<'_>) -> bool {
    let has_content = outline.has(|keyword| matches!(keyword, Keyword::MinLength(1..)))
        && outline.has(|keyword| matches!(keyword, Keyword::Trim));
    !has_content && !is_patterned(outline)
}
