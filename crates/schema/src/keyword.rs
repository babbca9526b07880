//! The keywords of a loaded schema, with the differences between drafts resolved.

use crate::{NodeId, ValueId};

/// A set of JSON types. `number` is `INTEGER | FRACTION`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Types(pub u8);

impl Types {
    pub const NONE: Types = Types(0);
    pub const NULL: Types = Types(1);
    pub const BOOLEAN: Types = Types(2);
    pub const INTEGER: Types = Types(4);
    /// The numbers that are not integers.
    pub const FRACTION: Types = Types(8);
    pub const NUMBER: Types = Types(12);
    pub const STRING: Types = Types(16);
    pub const ARRAY: Types = Types(32);
    pub const OBJECT: Types = Types(64);
    pub const ALL: Types = Types(127);

    /// The names that `type` takes.
    pub const NAMES: [(&'static str, Types); 7] = [
        ("string", Types::STRING),
        ("object", Types::OBJECT),
        ("array", Types::ARRAY),
        ("integer", Types::INTEGER),
        ("number", Types::NUMBER),
        ("boolean", Types::BOOLEAN),
        ("null", Types::NULL),
    ];

    #[inline]
    pub fn from_name(name: &str) -> Option<Types> {
        Types::NAMES
            .iter()
            .find(|entry| entry.0 == name)
            .map(|entry| entry.1)
    }

    /// Whether the two sets share a type.
    pub fn intersects(self, other: Types) -> bool {
        self.0 & other.0 != 0
    }
}

/// One assertion or applicator. Annotations are read from the node's source instead.
///
/// A [`ValueId`] points into the schema's JSON: a number, a string or any value, as the keyword
/// implies. Counts saturate at `u64::MAX`.
#[derive(Clone, Debug)]
pub enum Keyword {
    /// The schema `false`.
    Never,
    /// `type`, with OpenAPI's `nullable` folded in. Beside `enum`, `const`, a reference or a
    /// combinator, `nullable` makes the node an `AnyOf` of the rest and null instead.
    Type(Types),
    /// Draft 4's `integer`, beside `Type`: an integer is written without a fraction or exponent.
    PlainInteger,
    /// The array of allowed values.
    Enum(ValueId),
    Const(ValueId),

    Minimum(ValueId),
    ExclusiveMinimum(ValueId),
    Maximum(ValueId),
    ExclusiveMaximum(ValueId),
    MultipleOf(ValueId),

    MinLength(u64),
    MaxLength(u64),
    Pattern(ValueId),
    Format(Format),
    /// `x-trim: true`.
    Trim,
    /// `x-verbatim: true`.
    Verbatim,

    /// `prefixItems`, or `items` as an array.
    PrefixItems(Box<[NodeId]>),
    /// `items` or `additionalItems`: applies from index `from` on.
    Items {
        from: usize,
        schema: NodeId,
    },
    MinItems(u64),
    MaxItems(u64),
    UniqueItems,
    /// `contains` with its counts. `evaluates` is false in drafts where `unevaluatedItems` does not
    /// see it.
    Contains {
        schema: NodeId,
        min: u64,
        max: Option<u64>,
        evaluates: bool,
    },
    UnevaluatedItems(NodeId),

    /// Names and their schemas, in declared order.
    Properties(Box<[(ValueId, NodeId)]>),
    /// Patterns and their schemas.
    PatternProperties(Box<[(ValueId, NodeId)]>),
    AdditionalProperties(NodeId),
    PropertyNames(NodeId),
    /// The array of required names.
    Required(ValueId),
    MinProperties(u64),
    MaxProperties(u64),
    /// Each name with the array of names that it requires.
    DependentRequired(Box<[(ValueId, ValueId)]>),
    DependentSchemas(Box<[(ValueId, NodeId)]>),
    UnevaluatedProperties(NodeId),

    /// `$ref`, `$dynamicRef` or `$recursiveRef`, resolved. A cycle of references always passes
    /// through a member or an item: the loader rejects any other.
    Ref(NodeId),
    AllOf(Box<[NodeId]>),
    AnyOf(Box<[NodeId]>),
    OneOf(Box<[NodeId]>),
    Not(NodeId),
    If {
        condition: NodeId,
        then: Option<NodeId>,
        otherwise: Option<NodeId>,
    },

    /// `x-rules`, which belongs to the validator alone.
    Rules(ValueId),
}

impl Keyword {
    /// The keyword's name in JSON Schema.
    pub fn name(&self) -> &'static str {
        match self {
            Keyword::Never => "false",
            Keyword::Type(_) => "type",
            Keyword::PlainInteger => "type",
            Keyword::Enum(_) => "enum",
            Keyword::Const(_) => "const",
            Keyword::Minimum(_) => "minimum",
            Keyword::ExclusiveMinimum(_) => "exclusiveMinimum",
            Keyword::Maximum(_) => "maximum",
            Keyword::ExclusiveMaximum(_) => "exclusiveMaximum",
            Keyword::MultipleOf(_) => "multipleOf",
            Keyword::MinLength(_) => "minLength",
            Keyword::MaxLength(_) => "maxLength",
            Keyword::Pattern(_) => "pattern",
            Keyword::Format(_) => "format",
            Keyword::Trim => "x-trim",
            Keyword::Verbatim => "x-verbatim",
            Keyword::PrefixItems(_) => "prefixItems",
            Keyword::Items { .. } => "items",
            Keyword::MinItems(_) => "minItems",
            Keyword::MaxItems(_) => "maxItems",
            Keyword::UniqueItems => "uniqueItems",
            Keyword::Contains { .. } => "contains",
            Keyword::UnevaluatedItems(_) => "unevaluatedItems",
            Keyword::Properties(_) => "properties",
            Keyword::PatternProperties(_) => "patternProperties",
            Keyword::AdditionalProperties(_) => "additionalProperties",
            Keyword::PropertyNames(_) => "propertyNames",
            Keyword::Required(_) => "required",
            Keyword::MinProperties(_) => "minProperties",
            Keyword::MaxProperties(_) => "maxProperties",
            Keyword::DependentRequired(_) => "dependentRequired",
            Keyword::DependentSchemas(_) => "dependentSchemas",
            Keyword::UnevaluatedProperties(_) => "unevaluatedProperties",
            Keyword::Ref(_) => "$ref",
            Keyword::AllOf(_) => "allOf",
            Keyword::AnyOf(_) => "anyOf",
            Keyword::OneOf(_) => "oneOf",
            Keyword::Not(_) => "not",
            Keyword::If { .. } => "if",
            Keyword::Rules(_) => "x-rules",
        }
    }

    /// Calls `visit` with each subschema that the keyword holds.
    #[inline]
    pub fn for_each_child(&self, mut visit: impl FnMut(NodeId)) {
        match self {
            Keyword::Items { schema, .. }
            | Keyword::Contains { schema, .. }
            | Keyword::UnevaluatedItems(schema)
            | Keyword::AdditionalProperties(schema)
            | Keyword::PropertyNames(schema)
            | Keyword::UnevaluatedProperties(schema)
            | Keyword::Ref(schema)
            | Keyword::Not(schema) => visit(*schema),
            Keyword::PrefixItems(schemas)
            | Keyword::AllOf(schemas)
            | Keyword::AnyOf(schemas)
            | Keyword::OneOf(schemas) => schemas.iter().copied().for_each(visit),
            Keyword::Properties(named)
            | Keyword::PatternProperties(named)
            | Keyword::DependentSchemas(named) => named.iter().for_each(|entry| visit(entry.1)),
            Keyword::If {
                condition,
                then,
                otherwise,
            } => [Some(*condition), *then, *otherwise]
                .into_iter()
                .flatten()
                .for_each(visit),
            _ => {}
        }
    }

    /// Whether the keyword's subschemas apply to the same value as it does.
    pub fn applies_in_place(&self) -> bool {
        matches!(
            self,
            Keyword::Ref(_)
                | Keyword::AllOf(_)
                | Keyword::AnyOf(_)
                | Keyword::OneOf(_)
                | Keyword::Not(_)
                | Keyword::If { .. }
                | Keyword::DependentSchemas(_)
        )
    }

    /// Visits the subschemas that describe the same value as this keyword's node does: those that
    /// apply in place, except a condition or a negation.
    pub fn for_each_part(&self, visit: impl FnMut(NodeId)) {
        match self {
            Keyword::If {
                then, otherwise, ..
            } => then.iter().chain(otherwise).copied().for_each(visit),
            Keyword::Not(_) => {}
            _ if self.applies_in_place() => self.for_each_child(visit),
            _ => {}
        }
    }
}

/// The formats that are asserted. Any other is an annotation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    Date,
    DateTime,
    Duration,
    Email,
    Hostname,
    IdnEmail,
    IdnHostname,
    Ipv4,
    Ipv6,
    Iri,
    IriReference,
    JsonPointer,
    Regex,
    RelativeJsonPointer,
    Time,
    Uri,
    UriReference,
    UriTemplate,
    Uuid,
}

impl Format {
    pub const ALL: [Format; 19] = [
        Format::Date,
        Format::DateTime,
        Format::Duration,
        Format::Email,
        Format::Hostname,
        Format::IdnEmail,
        Format::IdnHostname,
        Format::Ipv4,
        Format::Ipv6,
        Format::Iri,
        Format::IriReference,
        Format::JsonPointer,
        Format::Regex,
        Format::RelativeJsonPointer,
        Format::Time,
        Format::Uri,
        Format::UriReference,
        Format::UriTemplate,
        Format::Uuid,
    ];

    /// The format's name in JSON Schema.
    pub fn name(self) -> &'static str {
        match self {
            Format::Date => "date",
            Format::DateTime => "date-time",
            Format::Duration => "duration",
            Format::Email => "email",
            Format::Hostname => "hostname",
            Format::IdnEmail => "idn-email",
            Format::IdnHostname => "idn-hostname",
            Format::Ipv4 => "ipv4",
            Format::Ipv6 => "ipv6",
            Format::Iri => "iri",
            Format::IriReference => "iri-reference",
            Format::JsonPointer => "json-pointer",
            Format::Regex => "regex",
            Format::RelativeJsonPointer => "relative-json-pointer",
            Format::Time => "time",
            Format::Uri => "uri",
            Format::UriReference => "uri-reference",
            Format::UriTemplate => "uri-template",
            Format::Uuid => "uuid",
        }
    }

    pub fn from_name(name: &str) -> Option<Format> {
        Format::ALL.into_iter().find(|format| format.name() == name)
    }
}
