//! Reads one subschema's members into keywords, by the rules of its dialect.

mod operand;

use crate::builder::GraphBuilder;
use crate::graph::{Node, NullablePart};
use crate::json::{Json, Value, ValueId};
use crate::registry::Registry;
use crate::{Dialect, Draft, Format, Keyword, SchemaError, Types};

pub(crate) use operand::parse_count;

type Result<T> = std::result::Result<T, SchemaError>;

pub(crate) struct Reader<'a> {
    registry: &'a Registry,
    json: &'a Json,
    builder: &'a mut GraphBuilder,
    node: &'a Node,
    dialect: Dialect,
    nullable: bool,
}

impl Reader<'_> {
    pub(crate) fn read(registry: &Registry, builder: &mut GraphBuilder, node: &Node) -> Result<()> {
        let json = &registry.json;
        let members = match json.value(node.source) {
            Value::Object(members) if node.part != NullablePart::Null => members,
            Value::Bool(true) => &[],
            Value::Object(_) | Value::Bool(false) => {
                builder.push(if node.part == NullablePart::Null {
                    Keyword::Type(Types::NULL)
                } else {
                    Keyword::Never
                });
                return Ok(());
            }
            _ => return Err(operand::create_schema_error(registry, node.source)),
        };
        let dialect = registry.get_resource_and_dialect(node.source).1;
        let mut reader = Reader {
            registry,
            json,
            builder,
            node,
            dialect,
            nullable: false,
        };
        if node.part == NullablePart::Whole && reader.split_nullable(members)? {
            return Ok(());
        }
        // Up to draft 7 a `$ref` hides the specification's other keywords.
        let hidden = dialect.draft <= Draft::Draft7 && reader.get_sibling("$ref").is_some();
        for &(key, value) in members {
            match json.key(key) {
                b"description" | b"title" => {}
                name @ [b'$', ..] => reader.read_reference(name, value)?,
                name @ [b'x', b'-', ..] => reader.read_extension(name, value)?,
                _ if hidden => {}
                name => {
                    if !(dialect.validation && reader.read_assertion(name, value)?) {
                        reader.read_applicator(name, value)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// Reads `nullable`. Where widening `type` would not admit null, writes the node as an
    /// `anyOf` of the rest and null, and returns true.
    #[inline]
    fn split_nullable(&mut self, members: &[(ValueId, ValueId)]) -> Result<bool> {
        let Some(flag) = self.get_sibling("nullable") else {
            return Ok(false);
        };
        self.nullable = match self.json.value(flag) {
            Value::String(_) => self.read_flag(flag)?,
            value => matches!(value, Value::Bool(true)),
        };
        let may_reject_null = |&(key, _): &(ValueId, ValueId)| {
            matches!(
                self.json.key(key),
                b"enum"
                    | b"const"
                    | b"$ref"
                    | b"$dynamicRef"
                    | b"$recursiveRef"
                    | b"allOf"
                    | b"anyOf"
                    | b"oneOf"
                    | b"not"
                    | b"if"
            )
        };
        if !self.nullable || !members.iter().any(may_reject_null) {
            return Ok(false);
        }
        let rest = self.builder.add_node(
            self.node.source,
            self.node.scope,
            NullablePart::WithoutNullable,
        )?;
        let null = self
            .builder
            .add_node(self.node.source, self.node.scope, NullablePart::Null)?;
        self.builder.push(Keyword::AnyOf([rest, null].into()));
        Ok(true)
    }

    fn read_reference(&mut self, name: &[u8], value: ValueId) -> Result<()> {
        let dynamic = match (name, self.dialect.draft) {
            (b"$ref", _) => false,
            (b"$dynamicRef", Draft::Draft2020) | (b"$recursiveRef", Draft::Draft2019) => true,
            (b"$recursiveRef", _) if self.dialect.older_spellings => {
                let message = format!(
                    "this belongs to draft 2019-09; add \"$schema\": \"{}\"",
                    Draft::Draft2019.uri()
                );
                return Err(self.registry.error(value, message));
            }
            _ => return Ok(()),
        };
        self.builder
            .push_reference(self.read_string(value)?, dynamic);
        Ok(())
    }

    fn read_extension(&mut self, name: &[u8], value: ValueId) -> Result<()> {
        match name {
            b"x-trim" if self.read_flag(value)? => self.builder.push(Keyword::Trim),
            b"x-verbatim" if self.read_flag(value)? => self.builder.push(Keyword::Verbatim),
            b"x-rules" => self.builder.push(Keyword::Rules(self.read_rules(value)?)),
            _ => {}
        }
        Ok(())
    }

    /// Reads a keyword of the validation vocabulary, and says whether `name` is one.
    #[inline]
    fn read_assertion(&mut self, name: &[u8], value: ValueId) -> Result<bool> {
        let draft = self.dialect.draft;
        let keyword = match name {
            b"type" => {
                let types = self.read_types(value)?;
                if draft == Draft::Draft4 && types.0 & Types::NUMBER.0 == Types::INTEGER.0 {
                    self.builder.push(Keyword::PlainInteger);
                }
                Keyword::Type(if self.nullable {
                    Types(types.0 | Types::NULL.0)
                } else {
                    types
                })
            }
            b"enum" => Keyword::Enum(self.read_array(value, "an array of values")?),
            b"const" if draft >= Draft::Draft6 => Keyword::Const(value),
            b"minimum" if self.is_exclusive("exclusiveMinimum") => {
                Keyword::ExclusiveMinimum(self.read_number(value)?)
            }
            b"maximum" if self.is_exclusive("exclusiveMaximum") => {
                Keyword::ExclusiveMaximum(self.read_number(value)?)
            }
            b"minimum" => Keyword::Minimum(self.read_number(value)?),
            b"maximum" => Keyword::Maximum(self.read_number(value)?),
            b"exclusiveMinimum" if self.is_bound(value)? => Keyword::ExclusiveMinimum(value),
            b"exclusiveMaximum" if self.is_bound(value)? => Keyword::ExclusiveMaximum(value),
            b"multipleOf" => Keyword::MultipleOf(self.read_positive(value)?),
            b"minLength" => Keyword::MinLength(self.read_count(value)?),
            b"maxLength" => Keyword::MaxLength(self.read_count(value)?),
            b"pattern" => Keyword::Pattern(self.read_string(value)?),
            b"minItems" => Keyword::MinItems(self.read_count(value)?),
            b"maxItems" => Keyword::MaxItems(self.read_count(value)?),
            b"uniqueItems" if self.read_flag(value)? => Keyword::UniqueItems,
            b"required" => Keyword::Required(self.read_names(value)?),
            b"minProperties" => Keyword::MinProperties(self.read_count(value)?),
            b"maxProperties" => Keyword::MaxProperties(self.read_count(value)?),
            b"dependentRequired" if draft >= Draft::Draft2019 => {
                let members = self.read_object(value, "an object of arrays of names")?;
                let needs = members
                    .iter()
                    .map(|&(key, names)| Ok((key, self.read_names(names)?)));
                Keyword::DependentRequired(needs.collect::<Result<_>>()?)
            }
            _ => return Ok(false),
        };
        self.builder.push(keyword);
        Ok(true)
    }

    /// Reads `format` or a keyword that holds subschemas. Any other is an annotation.
    fn read_applicator(&mut self, name: &[u8], value: ValueId) -> Result<()> {
        let Dialect {
            draft,
            applicator,
            unevaluated,
            ..
        } = self.dialect;
        let keyword = match name {
            b"format" => match Format::from_name(self.json.text(self.read_string(value)?)) {
                Some(format) => Keyword::Format(format),
                None => return Ok(()),
            },
            b"unevaluatedItems" if unevaluated => {
                Keyword::UnevaluatedItems(self.read_child(value)?)
            }
            b"unevaluatedProperties" if unevaluated => {
                Keyword::UnevaluatedProperties(self.read_child(value)?)
            }
            _ if !applicator => return Ok(()),
            b"properties" => Keyword::Properties(self.read_named_children(value)?),
            b"patternProperties" => Keyword::PatternProperties(self.read_named_children(value)?),
            b"additionalProperties" => Keyword::AdditionalProperties(self.read_child(value)?),
            b"propertyNames" if draft >= Draft::Draft6 => {
                Keyword::PropertyNames(self.read_child(value)?)
            }
            b"dependentSchemas" if draft >= Draft::Draft2019 => {
                Keyword::DependentSchemas(self.read_named_children(value)?)
            }
            b"dependencies" => return self.read_dependencies(value),
            b"items" => return self.read_items(value),
            b"prefixItems" if draft == Draft::Draft2020 => {
                Keyword::PrefixItems(self.read_children(value)?)
            }
            b"contains" if draft >= Draft::Draft6 => self.read_contains(value)?,
            b"allOf" => Keyword::AllOf(self.read_branches(value)?),
            b"anyOf" => Keyword::AnyOf(self.read_branches(value)?),
            b"oneOf" => Keyword::OneOf(self.read_branches(value)?),
            b"not" => Keyword::Not(self.read_child(value)?),
            b"if" if draft >= Draft::Draft7 => Keyword::If {
                condition: self.read_child(value)?,
                then: self
                    .get_sibling("then")
                    .map(|then| self.read_child(then))
                    .transpose()?,
                otherwise: self
                    .get_sibling("else")
                    .map(|otherwise| self.read_child(otherwise))
                    .transpose()?,
            },
            _ => return Ok(()),
        };
        self.builder.push(keyword);
        Ok(())
    }

    fn read_items(&mut self, value: ValueId) -> Result<()> {
        let is_2020 = self.dialect.draft == Draft::Draft2020;
        let prefix = if is_2020 {
            self.get_sibling("prefixItems")
        } else {
            None
        };
        let (from, rest) = match self.json.value(value) {
            Value::Array(_) if prefix.is_some() || (is_2020 && !self.dialect.older_spellings) => {
                let message = "in draft 2020-12 `items` is one schema; list a tuple's schemas under `prefixItems`";
                return Err(self.registry.error(value, message));
            }
            Value::Array(tuple) => {
                let children = self.read_children(value)?;
                self.builder.push(Keyword::PrefixItems(children));
                (tuple.len(), self.get_sibling("additionalItems"))
            }
            _ => (
                prefix.map_or(0, |prefix| self.json.items(prefix).len()),
                Some(value),
            ),
        };
        if let Some(rest) = rest {
            let schema = self.read_child(rest)?;
            self.builder.push(Keyword::Items { from, schema });
        }
        Ok(())
    }

    fn read_contains(&mut self, value: ValueId) -> Result<Keyword> {
        let counted = self.dialect.draft >= Draft::Draft2019 && self.dialect.validation;
        let count = |name| {
            self.get_sibling(name)
                .filter(|_| counted)
                .map(|count| self.read_count(count))
                .transpose()
        };
        let (min, max) = (count("minContains")?.unwrap_or(1), count("maxContains")?);
        let evaluates = self.dialect.draft == Draft::Draft2020;
        Ok(Keyword::Contains {
            schema: self.read_child(value)?,
            min,
            max,
            evaluates,
        })
    }

    fn read_dependencies(&mut self, value: ValueId) -> Result<()> {
        let (mut names, mut schemas) = (Vec::new(), Vec::new());
        for &(key, need) in self.read_object(value, "an object of schemas or arrays of names")? {
            match self.json.value(need) {
                Value::Array(_) | Value::String(_) => names.push((key, self.read_names(need)?)),
                _ => schemas.push((key, self.read_child(need)?)),
            }
        }
        if !names.is_empty() {
            self.builder.push(Keyword::DependentRequired(names.into()));
        }
        if !schemas.is_empty() {
            self.builder.push(Keyword::DependentSchemas(schemas.into()));
        }
        Ok(())
    }

    /// Whether draft 4's flag makes the bound beside it exclusive.
    fn is_exclusive(&self, flag: &str) -> bool {
        matches!(
            self.get_sibling(flag).map(|flag| self.json.value(flag)),
            Some(Value::Bool(true))
        )
    }

    /// Whether `exclusiveMinimum` or `exclusiveMaximum` holds a bound rather than draft 4's flag.
    fn is_bound(&self, value: ValueId) -> Result<bool> {
        match (self.json.value(value), self.dialect.draft) {
            (Value::Bool(_), Draft::Draft4) => Ok(false),
            (_, Draft::Draft4) => Err(self
                .registry
                .create_mismatch_error(value, "true or false in draft 4")),
            (Value::Bool(_), _) if self.dialect.older_spellings => Ok(false),
            (Value::Number(_), _) => Ok(true),
            _ => Err(self
                .registry
                .create_mismatch_error(value, "the bound itself, a number")),
        }
    }

    #[inline]
    fn get_sibling(&self, name: &str) -> Option<ValueId> {
        self.json.get(self.node.source, name)
    }
}
