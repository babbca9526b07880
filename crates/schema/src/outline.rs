//! A summary of the constraints on one value, collected from its subschemas.
//!
//! An outline informs prompts, messages, lint and the names in rules. It never decides whether a
//! value is valid.

use foldhash::{HashMap, HashSet};

use crate::{Format, Keyword, NodeId, Schema, Types, Value, ValueId, pointer};

/// The subschemas that describe one value. With none, nothing is known of it.
#[derive(Clone)]
pub struct Outline<'s> {
    schema: &'s Schema,
    nodes: Vec<NodeId>,
}

/// A named member of an object, with each subschema that describes it.
pub struct Field<'s> {
    pub name: &'s str,
    pub nodes: Vec<NodeId>,
    pub is_required: bool,
}

impl<'s> Outline<'s> {
    /// What always applies along with `nodes`: their references and `allOf`.
    pub fn certain(schema: &'s Schema, nodes: &[NodeId]) -> Outline<'s> {
        Outline::collect_nodes(schema, nodes, |keyword| {
            matches!(keyword, Keyword::Ref(_) | Keyword::AllOf(_))
        })
    }

    /// What may apply along with `nodes`: every branch too, but no condition or negation.
    pub fn possible(schema: &'s Schema, nodes: &[NodeId]) -> Outline<'s> {
        Outline::collect_nodes(schema, nodes, |_| true)
    }

    fn collect_nodes(
        schema: &'s Schema,
        start: &[NodeId],
        follows: fn(&Keyword) -> bool,
    ) -> Outline<'s> {
        let (mut nodes, mut seen) = (Vec::new(), HashSet::default());
        let mut stack: Vec<NodeId> = start.iter().rev().copied().collect();
        while let Some(node) = stack.pop() {
            if seen.insert(node) {
                nodes.push(node);
                let first_child = stack.len();
                for keyword in schema.keywords(node).iter().filter(|it| follows(it)) {
                    keyword.for_each_part(|part| stack.push(part));
                }
                stack[first_child..].reverse();
            }
        }
        Outline { schema, nodes }
    }

    /// Outermost first.
    pub fn nodes(&self) -> &[NodeId] {
        &self.nodes
    }

    pub fn keywords(&self) -> impl Iterator<Item = &'s Keyword> {
        (self.nodes.iter()).flat_map(|&node| self.schema.keywords(node))
    }

    pub fn has(&self, test: impl FnMut(&'s Keyword) -> bool) -> bool {
        self.keywords().any(test)
    }

    /// The outermost `description`.
    pub fn description(&self) -> Option<&'s str> {
        let schema = self.schema;
        let sources = self.nodes.iter().map(|&node| schema.source(node));
        let descriptions = sources.filter_map(|source| schema.get(source, "description"));
        descriptions
            .map(|text| schema.text(text).trim())
            .find(|text| !text.is_empty())
    }

    /// The value of the outermost keyword `name`, such as `default`.
    pub fn find_annotation(&self, name: &str) -> Option<ValueId> {
        (self.nodes.iter()).find_map(|&node| self.schema.get(self.schema.source(node), name))
    }

    /// The types that every subschema allows.
    pub fn types(&self) -> Types {
        self.keywords()
            .fold(Types::ALL, |types, keyword| match keyword {
                Keyword::Type(allowed) => Types(types.0 & allowed.0),
                Keyword::Never => Types::NONE,
                _ => types,
            })
    }

    /// Each type that some `type`, `enum` or `const` names. Any number counts as an integer there.
    pub fn named_types(&self) -> Types {
        let of_value = |&value| match self.schema.value(value) {
            Value::Null => Types::NULL,
            Value::Bool(_) => Types::BOOLEAN,
            Value::Number(_) => Types::INTEGER,
            Value::String(_) => Types::STRING,
            Value::Array(_) => Types::ARRAY,
            Value::Object(_) => Types::OBJECT,
        };
        let named = self.keywords().filter_map(|keyword| match keyword {
            Keyword::Type(named) => Some(*named),
            _ => None,
        });
        let listed = self.choice_lists().flatten().map(of_value);
        Types(named.chain(listed).fold(0, |all, types| all | types.0))
    }

    pub fn pattern(&self) -> Option<&'s str> {
        self.keywords().find_map(|keyword| match keyword {
            Keyword::Pattern(pattern) => Some(self.schema.text(*pattern)),
            _ => None,
        })
    }

    /// The values of the outermost `enum` or `const`.
    pub fn choices(&self) -> Option<&'s [ValueId]> {
        self.choice_lists().next()
    }

    /// The values of each `enum` and `const`, outermost first.
    pub fn choice_lists(&self) -> impl Iterator<Item = &'s [ValueId]> {
        self.keywords().filter_map(|keyword| match keyword {
            Keyword::Enum(values) => Some(self.schema.items(*values)),
            Keyword::Const(value) => Some(std::slice::from_ref(value)),
            _ => None,
        })
    }

    pub fn format(&self) -> Option<Format> {
        self.keywords().find_map(|keyword| match keyword {
            Keyword::Format(format) => Some(*format),
            _ => None,
        })
    }

    /// Each `date`, `time` and `date-time` format. `x-verbatim` compares such a string by value.
    pub fn list_temporal_formats(&self) -> Vec<Format> {
        let formats = [Format::Date, Format::Time, Format::DateTime].into_iter();
        let is_named = |format: &Format| {
            self.has(|it| matches!(it, Keyword::Format(named) if named == format))
        };
        formats.filter(is_named).collect()
    }

    /// The branches of the outermost `anyOf` or `oneOf`.
    pub fn branches(&self) -> &'s [NodeId] {
        let branches = self.keywords().find_map(|keyword| match keyword {
            Keyword::AnyOf(branches) | Keyword::OneOf(branches) => Some(&branches[..]),
            _ => None,
        });
        branches.unwrap_or_default()
    }

    /// Each declared property, once for each subschema that declares it.
    pub fn properties(&self) -> impl Iterator<Item = (&'s str, NodeId)> {
        let pairs = self.keywords().flat_map(|keyword| match keyword {
            Keyword::Properties(pairs) => &pairs[..],
            _ => &[],
        });
        pairs.map(|&(name, node)| (self.schema.text(name), node))
    }

    pub fn required(&self) -> impl Iterator<Item = &'s str> {
        let names = self.keywords().flat_map(|keyword| match keyword {
            Keyword::Required(names) => self.schema.items(*names),
            _ => &[],
        });
        names.map(|&name| self.schema.text(name))
    }

    /// What may apply to a member that is declared or required.
    pub fn field(&self, name: &str) -> Option<Outline<'s>> {
        let declared = self.properties().filter(|(other, _)| *other == name);
        let nodes: Vec<NodeId> = declared.map(|(_, node)| node).collect();
        let is_named = !nodes.is_empty() || self.required().any(|other| other == name);
        is_named.then(|| Outline::possible(self.schema, &nodes))
    }

    /// The members that `properties` or `required` name, in declared order.
    pub fn fields(&self) -> Vec<Field<'s>> {
        let declared = self.properties().map(|(name, node)| (name, Some(node)));
        let (mut fields, mut indices) = (Vec::new(), HashMap::default());
        for (name, node) in declared.chain(self.required().map(|name| (name, None))) {
            let index = *indices.entry(name).or_insert_with(|| {
                fields.push(Field {
                    name,
                    nodes: Vec::new(),
                    is_required: false,
                });
                fields.len() - 1
            });
            fields[index].nodes.extend(node);
            fields[index].is_required |= node.is_none();
        }
        fields
    }

    /// The subschemas of the members that no field names.
    pub fn other_members(&self) -> Vec<NodeId> {
        use Keyword::{AdditionalProperties, PatternProperties, UnevaluatedProperties};
        self.children(|keyword| {
            matches!(
                keyword,
                AdditionalProperties(_) | PatternProperties(_) | UnevaluatedProperties(_)
            )
        })
    }

    /// What may apply to the values of a map, whose keys the schema does not list.
    pub fn other_fields(&self) -> Outline<'s> {
        Outline::possible(self.schema, &self.other_members())
    }

    /// What may apply to an item at any index.
    pub fn items(&self) -> Outline<'s> {
        use Keyword::{Items, PrefixItems, UnevaluatedItems};
        let nodes =
            self.children(|it| matches!(it, Items { .. } | PrefixItems(_) | UnevaluatedItems(_)));
        Outline::possible(self.schema, &nodes)
    }

    fn children(&self, test: impl Fn(&Keyword) -> bool) -> Vec<NodeId> {
        let mut nodes = Vec::new();
        for keyword in self.keywords().filter(|keyword| test(keyword)) {
            keyword.for_each_child(|node| nodes.push(node));
        }
        nodes.retain(|&node| !matches!(self.schema.keywords(node), [Keyword::Never]));
        nodes
    }

    /// The subschemas of the item at `index`.
    pub fn item(&self, index: usize) -> Vec<NodeId> {
        let nodes = self.keywords().filter_map(|keyword| match keyword {
            Keyword::PrefixItems(nodes) => nodes.get(index).copied(),
            Keyword::Items { from, schema } if index >= *from => Some(*schema),
            _ => None,
        });
        nodes.collect()
    }

    /// What may apply to the value at a JSON Pointer into an instance.
    pub fn at(schema: &'s Schema, path: &str) -> Outline<'s> {
        let root = Outline::possible(schema, &[schema.root()]);
        pointer::keys(path).fold(root, |outline, key| {
            let mut nodes = outline
                .field(&key)
                .map_or_else(|| outline.other_members(), |it| it.nodes);
            nodes.extend(key.parse().into_iter().flat_map(|it| outline.item(it)));
            Outline::possible(schema, &nodes)
        })
    }
}

impl Schema {
    /// The names of the members that a value may have at its top level, in declared order.
    pub fn field_names(&self) -> Vec<&str> {
        let fields = Outline::at(self, "").fields();
        fields.into_iter().map(|field| field.name).collect()
    }
}
