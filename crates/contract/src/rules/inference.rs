//! Infers the types of the values in a rule from the schema.

use maskwright_schema::{Format, Keyword, Outline, Types};

use crate::spelling::find_closest_name;

pub(super) const TODAY: &str = "today";

/// The inferred type of an expression.
#[derive(Clone)]
pub(super) enum InferredType<'s> {
    Unknown,
    Field(Outline<'s>),
    List(Box<InferredType<'s>>),
}

impl<'s> InferredType<'s> {
    pub fn item(&self) -> InferredType<'s> {
        match self {
            InferredType::Unknown => InferredType::Unknown,
            InferredType::Field(outline) => InferredType::Field(outline.items()),
            InferredType::List(item) => (**item).clone(),
        }
    }

    pub fn is_container(&self) -> bool {
        match self {
            InferredType::Unknown => false,
            InferredType::Field(outline) => outline
                .named_types()
                .intersects(Types(Types::ARRAY.0 | Types::OBJECT.0)),
            InferredType::List(_) => true,
        }
    }

    /// Whether this is a container, or a field of which the schema names no type.
    pub fn may_be_container(&self) -> bool {
        self.is_container()
            || matches!(self, InferredType::Field(outline) if outline.named_types() == Types::NONE)
    }

    pub fn is_date(&self) -> bool {
        self.has_format(Format::Date) || self.has_format(Format::DateTime)
    }

    pub fn has_format(&self, format: Format) -> bool {
        let is_format =
            |keyword: &Keyword| matches!(keyword, Keyword::Format(own) if *own == format);
        matches!(self, InferredType::Field(outline) if outline.has(is_format))
    }
}

/// Whether the schema leaves this value's keys open on purpose.
pub(super) fn is_map(outline: &Outline<'_>) -> bool {
    let may_be_object =
        outline.named_types() == Types::NONE || outline.named_types().intersects(Types::OBJECT);
    !outline.other_members().is_empty() || (may_be_object && outline.properties().next().is_none())
}

pub(super) fn resolve_field<'s>(object: &Outline<'s>, name: &str) -> Result<Outline<'s>, String> {
    object.field(name).ok_or_else(|| {
        let hint = find_closest_name(
            name,
            object.properties().map(|(name, _)| name).chain([TODAY]),
        );
        let hint = hint
            .map(|near| format!("; did you mean `{near}`?"))
            .unwrap_or_default();
        format!("the rule names `{name}`, which is not a field of the schema there{hint}")
    })
}
