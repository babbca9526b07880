//! What a schema says about the value at one JSON Pointer.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use maskwright_normalize::get_field_scale;
use maskwright_schema::{Format, Keyword, Outline, Schema, Types, Value, pointer};

const MAX_CACHED_FIELDS: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FieldKind {
    /// Any string.
    Text,
    /// An `enum` of strings.
    Choice,
    /// An email address or a URI.
    Address,
    /// A string with a `pattern` or another `format`.
    Code,
    /// Also a number that may be written as a string, as Pydantic's `Decimal` may.
    Number,
    Date,
    Time,
    DateTime,
    Boolean,
    /// A container, or a union of several kinds.
    Other,
}

#[derive(Debug)]
pub(crate) struct Field {
    /// The last key of the pointer.
    pub name: String,
    /// An item without its own has that of its array.
    pub description: String,
    pub kind: FieldKind,
    /// The strings of its `enum`.
    pub choices: Vec<String>,
    /// The number of values that its `enum` and `const` list. 1 inside a listed container.
    pub listed_count: usize,
    pub allows_string: bool,
    pub is_nullable: bool,
    /// Whether its object may lack it.
    pub is_optional: bool,
    /// Whether it is an item of an array that has no fixed positions.
    pub is_item: bool,
    pub is_unique_item: bool,
    /// Whether another member of the nearest object, or its items, has the same kind.
    pub has_rival: bool,
    /// If it selects the branch of a union, its value in the one branch that extracts nothing.
    pub fallback_choice: Option<String>,
    /// Its `default`, as JSON.
    pub default: Option<String>,
    /// `x-verbatim`, if the schema has it.
    pub is_verbatim: Option<bool>,
    /// The power of ten of the unit that its name or description states.
    pub scale: i32,
}

impl FieldKind {
    pub fn new(outline: &Outline<'_>) -> FieldKind {
        let types = Types(outline.named_types().0 & !Types::NULL.0);
        let has_only = |allowed: Types| types != Types::NONE && types.0 & !allowed.0 == 0;
        if has_only(Types::BOOLEAN) {
            return FieldKind::Boolean;
        }
        let is_decimal = types == Types(Types::NUMBER.0 | Types::STRING.0)
            && !outline.branches().is_empty()
            && outline.choices().is_none()
            && outline.format().is_none();
        if has_only(Types::NUMBER) || is_decimal {
            return FieldKind::Number;
        }
        match outline.format() {
            _ if types != Types::STRING => FieldKind::Other,
            _ if outline.choices().is_some() => FieldKind::Choice,
            Some(Format::Date) => FieldKind::Date,
            Some(Format::Time) => FieldKind::Time,
            Some(Format::DateTime) => FieldKind::DateTime,
            Some(Format::Email | Format::IdnEmail | Format::Uri | Format::Iri) => {
                FieldKind::Address
            }
            None if outline.pattern().is_none() => FieldKind::Text,
            _ => FieldKind::Code,
        }
    }

    /// Whether code reads its values from any of their spellings.
    pub fn is_normalized(self) -> bool {
        self == FieldKind::Number || self.is_temporal()
    }

    pub fn is_temporal(self) -> bool {
        matches!(
            self,
            FieldKind::Date | FieldKind::Time | FieldKind::DateTime
        )
    }
}

fn has_rival(schema: &Schema, path: &str, kind: FieldKind) -> bool {
    let path = get_pattern(path);
    let member = path.trim_end_matches("/0");
    let object = Outline::at(schema, &member[..member.rfind('/').unwrap_or(0)]);
    let members = object
        .fields()
        .into_iter()
        .map(|it| Outline::possible(schema, &it.nodes));
    members
        .filter(|it| [it, &it.items()].map(FieldKind::new).contains(&kind))
        .nth(1)
        .is_some()
}

fn find_fallback_choice(schema: &Schema, object: &Outline<'_>, name: &str) -> Option<String> {
    let extracts_nothing = |branch: &Outline<'_>| {
        (branch.fields().iter()).all(|it| Outline::possible(schema, &it.nodes).choices().is_some())
    };
    let branches = object
        .branches()
        .iter()
        .map(|&it| Outline::certain(schema, &[it]));
    let fallbacks = Vec::from_iter(
        branches
            .filter(|it| it.field(name).is_some())
            .filter(extracts_nothing),
    );
    let ([fallback], 2..) = (&fallbacks[..], object.branches().len()) else {
        return None;
    };
    match fallback.field(name)?.choices()? {
        &[choice] => Some(schema.to_json(choice)),
        _ => None,
    }
}

impl Field {
    /// Whether the reverse question can decide between a phrase of the text and this field's absence.
    pub fn is_verifiable(&self) -> bool {
        (self.is_nullable || self.is_optional || self.is_item)
            && !matches!(
                self.kind,
                FieldKind::Choice | FieldKind::Boolean | FieldKind::Other
            )
    }

    fn new(schema: &Schema, path: &str) -> Field {
        let outline = Outline::at(schema, path);
        let parent = path.rfind('/').map(|end| Outline::at(schema, &path[..end]));
        let name = pointer::keys(path).last().unwrap_or_default();
        let parent_has =
            |test: fn(&Keyword) -> bool| parent.as_ref().is_some_and(|it| it.has(test));
        let is_item = name.parse::<usize>().is_ok()
            && parent_has(|it| matches!(it, Keyword::Items { .. }))
            && !parent_has(|it| matches!(it, Keyword::PrefixItems(_)));
        let is_declared = |it: &&Outline<'_>| it.properties().any(|(other, _)| other == name);
        let object = parent.as_ref().filter(is_declared);
        let choices = outline.choice_lists().flatten().copied();
        let choices = choices.filter(|&it| matches!(schema.value(it), Value::String(_)));
        let verbatim = outline.find_annotation("x-verbatim");
        let kind = FieldKind::new(&outline);
        Field {
            description: (outline
                .description()
                .or_else(|| parent.as_ref().filter(|_| is_item)?.description()))
            .unwrap_or_default()
            .to_owned(),
            kind,
            listed_count: match path
                .match_indices('/')
                .any(|(end, _)| Outline::at(schema, &path[..end]).choices().is_some())
            {
                true => 1,
                false => outline.choice_lists().flatten().count(),
            },
            choices: choices.map(|it| schema.text(it).to_owned()).collect(),
            allows_string: outline.named_types().intersects(Types::STRING),
            is_nullable: outline.named_types().intersects(Types::NULL),
            is_optional: object.is_some_and(|it| it.required().all(|other| other != name)),
            is_item,
            has_rival: has_rival(schema, path, kind),
            is_unique_item: is_item && parent_has(|it| matches!(it, Keyword::UniqueItems)),
            fallback_choice: (object.filter(|_| kind == FieldKind::Choice))
                .and_then(|it| find_fallback_choice(schema, it, &name)),
            default: outline
                .find_annotation("default")
                .map(|it| schema.to_json(it)),
            is_verbatim: verbatim.map(|it| matches!(schema.value(it), Value::Bool(true))),
            scale: (get_field_scale(&name).or_else(|| get_field_scale(outline.description()?)))
                .unwrap_or(0),
            name,
        }
    }
}

#[derive(Default)]
pub(crate) struct FieldCache(Mutex<HashMap<String, Arc<Field>>>);

impl FieldCache {
    pub fn get_field(&self, schema: &Schema, path: &str) -> Arc<Field> {
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(field) = lock().get(path) {
            return field.clone();
        }
        let field = Arc::new(Field::new(schema, path));
        let mut fields = lock();
        if fields.len() == MAX_CACHED_FIELDS {
            fields.clear();
        }
        fields.insert(path.to_owned(), field.clone());
        field
    }
}

/// `path` with 0 for each index, so that the items of an array have one pointer.
pub(crate) fn get_pattern(path: &str) -> String {
    let segments = path
        .split('/')
        .map(|it| it.parse::<usize>().map_or(it, |_| "0"));
    Vec::from_iter(segments).join("/")
}
