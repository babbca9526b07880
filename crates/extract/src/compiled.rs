//! A schema compiled for both masking and validation.

use std::sync::Arc;

use maskwright_contract::{Contract, to_line};
use maskwright_core::grammar::Definition;
use maskwright_core::{Constraint, Grammar, Options, Vocabulary};
use maskwright_schema::pointer::Key;
use maskwright_schema::{Keyword, Outline, Schema};

use crate::values::{Field, FieldCache};
use crate::{Digest, Error};

/// A schema or a grammar, compiled for one vocabulary. Share it in an `Arc`, since it caches its
/// masks.
pub struct CompiledSchema {
    contract: Contract,
    constraint: Constraint,
    without_limits: Constraint,
    options: Options,
    fields: FieldCache,
}

impl CompiledSchema {
    /// [`Options::extraction`] gives the options with the highest extraction accuracy.
    pub fn new(
        schema: Arc<Schema>,
        vocabulary: &Vocabulary,
        options: Options,
    ) -> Result<CompiledSchema, Error> {
        let contract = Contract::new(schema.clone())?;
        CompiledSchema::from_parts(
            contract,
            Constraint::new(schema, vocabulary, options)?,
            options,
        )
    }

    /// `options` apply to the grammar's `%json` values.
    pub fn from_grammar(
        grammar: Arc<Grammar>,
        vocabulary: &Vocabulary,
        options: Options,
    ) -> Result<CompiledSchema, Error> {
        let constraint = Constraint::from_grammar(grammar.clone(), vocabulary, options)?;
        CompiledSchema::from_parts(Contract::from_grammar(grammar)?, constraint, options)
    }

    fn from_parts(
        contract: Contract,
        constraint: Constraint,
        options: Options,
    ) -> Result<CompiledSchema, Error> {
        let without_limits = constraint.without_limits()?;
        Ok(CompiledSchema {
            contract,
            constraint,
            without_limits,
            options,
            fields: FieldCache::default(),
        })
    }

    pub fn schema(&self) -> &Arc<Schema> {
        self.contract.schema()
    }

    /// The grammar, unless the output is JSON.
    pub fn get_grammar(&self) -> Option<&Arc<Grammar>> {
        self.contract.get_grammar()
    }

    pub fn contract(&self) -> &Contract {
        &self.contract
    }

    pub fn constraint(&self) -> &Constraint {
        &self.constraint
    }

    pub(crate) fn options(&self) -> Options {
        self.options
    }

    /// Whether one of the first fields, by depth, passes `test`.
    pub(crate) fn has_field(&self, test: impl Fn(&Field) -> bool) -> bool {
        const MAX_FIELDS: usize = 256;
        let (mut pointers, mut index) = (vec![String::new()], 0);
        while let Some(pointer) = pointers.get(index).filter(|_| index < MAX_FIELDS).cloned() {
            if !pointer.is_empty() && test(&self.get_field(&pointer)) {
                return true;
            }
            let outline = Outline::at(self.schema(), &pointer);
            pointers.extend(
                outline
                    .fields()
                    .iter()
                    .map(|it| format!("{pointer}{}", Key(it.name))),
            );
            pointers.extend((!outline.item(0).is_empty()).then(|| format!("{pointer}/0")));
            index += 1;
        }
        false
    }

    /// The names of the fields at every depth.
    pub(crate) fn list_labels(&self) -> Vec<&str> {
        let schema = self.schema();
        let keywords = schema.nodes().flat_map(|node| schema.keywords(node));
        let properties = keywords.flat_map(|keyword| match keyword {
            Keyword::Properties(properties) => &properties[..],
            _ => &[],
        });
        properties.map(|&(name, _)| schema.text(name)).collect()
    }

    pub(crate) fn get_field(&self, pointer: &str) -> Arc<Field> {
        self.fields.get_field(self.schema(), pointer)
    }

    /// Detects where a limit, and not the schema's structure, overrode the model.
    pub(crate) fn without_limits(&self) -> &Constraint {
        &self.without_limits
    }

    /// The digest of the schema's documents and their dialects, independent of whitespace.
    pub fn digest(&self) -> String {
        let schema = self.schema();
        let mut digest = Digest::default();
        for document in schema.documents() {
            let dialect = document.dialect;
            digest.update(format!("{} {}", dialect.draft, dialect.older_spellings));
            digest.update(schema.to_json(document.root));
        }
        // The schema already holds a regex or the choices, but it also describes a JSON string.
        match self.get_grammar().map(|grammar| grammar.get_definition()) {
            Some(Definition::Text(text, _)) => {
                digest.update(to_line(&Vec::from_iter(text.lines())))
            }
            Some(_) => digest.update("text"),
            None => {}
        }
        digest.finish()
    }

    /// Bytes held by the mask caches.
    pub fn cache_bytes(&self) -> usize {
        self.constraint.cache_bytes() + self.without_limits.cache_bytes()
    }
}
