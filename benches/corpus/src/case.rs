//! A schema with labelled instances.

use std::sync::Arc;

use anyhow::Result;
use maskwright_core::schema::Config;
use maskwright_core::{Constraint, Options, Schema, Vocabulary};

#[derive(Clone, Debug, Default)]
pub struct Case {
    /// The collection that the case is counted in.
    pub set: String,
    pub name: String,
    /// JSON text.
    pub schema: String,
    pub config: Arc<Config>,
    pub instances: Vec<Instance>,
}

#[derive(Clone, Debug)]
pub struct Instance {
    pub valid: bool,
    /// As [`one_line`](crate::one_line) writes it.
    pub text: String,
}

impl Case {
    pub fn full_name(&self) -> String {
        format!("{}/{}", self.set, self.name)
    }

    pub fn load(&self) -> Result<Arc<Schema>> {
        Ok(Arc::new(Schema::parse(&self.schema, &self.config)?))
    }

    /// From the schema's text.
    pub fn compile(&self, vocabulary: &Vocabulary, options: Options) -> Result<Constraint> {
        Ok(Constraint::new(self.load()?, vocabulary, options)?)
    }

    pub fn valid_texts(&self) -> impl Iterator<Item = &str> {
        let valid = self.instances.iter().filter(|instance| instance.valid);
        valid.map(|instance| instance.text.as_str())
    }
}
