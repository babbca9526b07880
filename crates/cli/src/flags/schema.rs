//! `--schema`, its alternatives, and `--draft`.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use maskwright_contract::{Contract, check_authoring};
use maskwright_core::{Grammar, Vocabulary};
use maskwright_extract::{Builder, CompiledSchema};
use maskwright_schema::{Config, Draft, Schema};

use super::grammar::GrammarFlags;

#[derive(clap::Args)]
#[command(next_help_heading = None)]
pub struct SchemaFlags {
    /// The JSON Schema: a .json or .yaml file, or inline JSON
    #[arg(long, short, value_name = "FILE|JSON", value_hint = clap::ValueHint::FilePath)]
    #[arg(required_unless_present_any = ["fields", "regex", "choice", "grammar"])]
    schema: Option<String>,
    /// Instead of --schema: "guest, nights:int, check_in:date?, status:paid|unpaid (a description)"
    #[arg(long, value_name = "LIST", conflicts_with_all = ["schema", "draft"])]
    fields: Option<String>,
    #[command(flatten)]
    grammar: GrammarFlags,
    #[command(flatten)]
    draft: DraftFlag,
}

impl SchemaFlags {
    /// Refuses a sample or a misspelt keyword here, before a model is downloaded.
    pub fn load(&self) -> Result<Arc<Schema>> {
        let mut builder = self.create_builder()?;
        builder.load_schema().with_context(|| self.get_name())
    }

    /// Only warns of what [`Self::load`] refuses, since a stored run cannot change its schema.
    pub fn load_for_stored_run(&self) -> Result<Arc<Schema>> {
        let mut builder = self.create_builder()?.skip_authoring_check();
        let schema = builder.load_schema().with_context(|| self.get_name())?;
        if let Err(error) = check_authoring(&schema) {
            notice!(
                "decode: {}: {error}; only a stored run may keep this schema",
                self.get_name()
            );
        }
        Ok(schema)
    }

    fn create_builder(&self) -> Result<Builder> {
        Ok(match (self.load_grammar()?, &self.schema) {
            (Some(grammar), _) => Builder::from_grammar(grammar),
            (None, Some(source)) => self.draft.create_builder(source),
            (None, None) => Builder::from_fields(self.fields.clone().unwrap_or_default()),
        })
    }

    /// The grammar of `--regex`, `--choice` or `--grammar`.
    pub fn load_grammar(&self) -> Result<Option<Arc<Grammar>>> {
        self.grammar.load().with_context(|| self.get_name())
    }

    /// The builder for the grammar, or else for `schema`, which [`Self::load`] returned.
    pub fn resume_builder(&self, schema: Arc<Schema>) -> Result<Builder> {
        Ok((self.load_grammar()?)
            .map_or_else(|| Builder::from_schema(schema), Builder::from_grammar))
    }

    pub fn load_contract(&self) -> Result<Contract> {
        let schema = self.load()?;
        let contract =
            (self.load_grammar()?).map_or_else(|| Contract::new(schema), Contract::from_grammar);
        contract.with_context(|| self.get_name())
    }

    /// The file's path, or the inline JSON.
    pub fn get_source(&self) -> Option<&str> {
        self.schema.as_deref().or(self.grammar.get_path())
    }

    /// The schema's name in messages.
    pub fn get_name(&self) -> String {
        let flag = self.grammar.get_inline_flag().unwrap_or("--fields");
        (self.get_source()).map_or_else(|| flag.to_owned(), get_schema_name)
    }

    /// Compiles the schema of `builder`, and reports the keywords that the mask does not enforce.
    pub fn compile(
        &self,
        builder: &mut Builder,
        vocabulary: &Vocabulary,
    ) -> Result<Arc<CompiledSchema>> {
        let compiled = builder
            .compile_schema(vocabulary)
            .with_context(|| self.get_name())?;
        let unenforced = compiled.constraint().unenforced().iter();
        // These two always belong to the validator.
        for entry in unenforced.filter(|it| !matches!(it.keyword, "x-rules" | "x-max-bytes")) {
            notice!(
                "decode: {}: {}: {} is left to the validator and the retries: {}",
                self.get_name(),
                entry.pointer,
                entry.keyword,
                entry.reason
            );
        }
        Ok(compiled)
    }
}

#[derive(clap::Args)]
pub struct DraftFlag {
    /// The draft of a schema without $schema: 4, 6, 7, 2019-09 or 2020-12 [default: 2020-12]
    #[arg(long)]
    draft: Option<Draft>,
}

impl DraftFlag {
    /// Loads `source`, which is inline JSON or a file's path, without the authoring check.
    pub fn load(&self, source: &str) -> Result<Arc<Schema>> {
        let mut builder = self.create_builder(source).skip_authoring_check();
        builder
            .load_schema()
            .with_context(|| get_schema_name(source))
    }

    fn create_builder(&self, source: &str) -> Builder {
        let builder = if is_inline(source) {
            Builder::new(source)
        } else {
            Builder::from_file(source)
        };
        builder.schema_config(Config {
            draft: self.draft,
            ..Config::default()
        })
    }
}

/// The name in messages of the schema at `source`.
pub fn get_schema_name(source: &str) -> String {
    let name = if is_inline(source) {
        "inline JSON"
    } else {
        source
    };
    name.to_owned()
}

fn is_inline(source: &str) -> bool {
    let json = source.trim();
    (json.starts_with('{') || json == "true" || json == "false") && !Path::new(source).is_file()
}
