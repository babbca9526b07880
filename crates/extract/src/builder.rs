//! The path from a schema to a task and an extractor, for every frontend.

use std::path::PathBuf;
use std::sync::Arc;

use maskwright_contract::{Contract, Violation, check_authoring};
use maskwright_core::{Grammar, Options, Vocabulary, check_grammar};
use maskwright_llama::Model;
use maskwright_model_store::{Catalogue, Progress, Store};
use maskwright_schema::{Config, Schema, parse_field_list};
use schemars::JsonSchema;
use serde_json::Value;

use crate::{
    CompiledSchema, Engine, Error, Example, Extractor, Optimization, Settings, Task, TaskConfig,
};

/// The local GGUF for a path, a catalogue name or a Hugging Face repository, which is downloaded
/// unless it is cached. `None` is the default model.
pub fn resolve_model(
    name: Option<&str>,
    on_progress: &mut dyn FnMut(Progress<'_>),
) -> Result<PathBuf, Error> {
    let store = Store::from_env(Catalogue::load_embedded());
    Ok(store.resolve(name.unwrap_or(&store.catalogue.default), on_progress)?)
}

/// Configures an [`Extractor`]. Its defaults are those of the `decode` program.
///
/// [`build`](Builder::build) runs every step. A caller that reports on a step, or has loaded the
/// model already, calls [`load_schema`](Builder::load_schema),
/// [`compile_schema`](Builder::compile_schema), [`build_task`](Builder::build_task) or
/// [`build_with_model`](Builder::build_with_model). Each runs the earlier steps that have not run.
#[derive(Clone)]
#[must_use]
pub struct Builder {
    schema: SchemaState,
    schema_config: Config,
    needs_authoring_check: bool,
    model: Option<String>,
    /// Overrides the mask options of the settings.
    mask_options: Option<Options>,
    task_config: TaskConfig,
}

#[derive(Clone)]
enum SchemaState {
    Text(String),
    File(PathBuf),
    Fields(String),
    Loaded(Arc<Schema>),
    Grammar(Arc<Grammar>),
    Compiled(Arc<CompiledSchema>),
}

impl Builder {
    /// For a JSON Schema given as text.
    pub fn new(schema: impl Into<String>) -> Builder {
        Builder::from_state(SchemaState::Text(schema.into()))
    }

    /// For a JSON Schema in a JSON or YAML file. Its `$ref`s may read the files in its directory.
    pub fn from_file(path: impl Into<PathBuf>) -> Builder {
        Builder::from_state(SchemaState::File(path.into()))
    }

    /// For a [field list](parse_field_list), such as `guest, nights:int, check_in:date?`.
    pub fn from_fields(fields: impl Into<String>) -> Builder {
        Builder::from_state(SchemaState::Fields(fields.into()))
    }

    /// For the schema of a type. Doc comments become the descriptions in the prompt.
    pub fn for_type<T: JsonSchema>() -> Builder {
        Builder::new(schemars::schema_for!(T).as_value().to_string())
    }

    /// For a schema that is already loaded.
    pub fn from_schema(schema: Arc<Schema>) -> Builder {
        Builder::from_state(SchemaState::Loaded(schema))
    }

    /// For a regex, choices or a context-free grammar. Each value is then a string.
    pub fn from_grammar(grammar: impl Into<Arc<Grammar>>) -> Builder {
        Builder::from_state(SchemaState::Grammar(grammar.into()))
    }

    /// For a schema that is already compiled for the model's vocabulary. Its mask options apply.
    pub fn from_compiled(schema: Arc<CompiledSchema>) -> Builder {
        Builder::from_state(SchemaState::Compiled(schema))
    }

    fn from_state(schema: SchemaState) -> Builder {
        Builder {
            schema,
            schema_config: Config::default(),
            needs_authoring_check: true,
            model: None,
            mask_options: None,
            task_config: TaskConfig::default(),
        }
    }

    /// A GGUF's path, a catalogue name or a Hugging Face repository.
    pub fn model(mut self, model: impl Into<String>) -> Builder {
        self.model = Some(model.into());
        self
    }

    /// Adds to the built-in instructions.
    pub fn instructions(mut self, instructions: impl Into<String>) -> Builder {
        self.task_config.instructions = Some(instructions.into());
        self
    }

    /// Adds an example. Examples given here replace the schema's `x-examples`.
    pub fn example(mut self, text: impl Into<String>, expected: Value) -> Builder {
        let text = text.into();
        (self.task_config.examples.get_or_insert_default()).push(Example { text, expected });
        self
    }

    /// Replaces the instructions and the examples, and applies the [settings](Builder::settings).
    pub fn task_config(mut self, config: TaskConfig) -> Builder {
        self.task_config.instructions = config.instructions;
        self.task_config.examples = config.examples;
        self.settings(config.settings)
    }

    /// Replaces the settings. Those that have a method of their own here keep their earlier value
    /// unless `settings` gives one.
    pub fn settings(mut self, settings: Settings) -> Builder {
        let earlier = self.task_config.settings;
        self.task_config.settings = Settings {
            check: settings.check.or(earlier.check),
            threads: settings.threads.or(earlier.threads),
            parallel: settings.parallel.or(earlier.parallel),
            gpu_layers: settings.gpu_layers.or(earlier.gpu_layers),
            without: [earlier.without, settings.without].concat(),
            ..settings
        };
        self
    }

    /// Adds a business check. It receives a value that passed the schema and the record's text,
    /// and returns the violations, which a retry reports to the model.
    pub fn check(
        mut self,
        check: impl Fn(&Value, &str) -> Vec<Violation> + Send + Sync + 'static,
    ) -> Builder {
        let earlier = self.task_config.settings.check.take();
        self.task_config.settings.check = Some(Arc::new(move |value, text| {
            let earlier = earlier.as_ref().map(|earlier| earlier(value, text));
            let mut violations = earlier.transpose()?.unwrap_or_default();
            violations.extend(check(value, text));
            Ok(violations)
        }));
        self
    }

    /// Sets the schema's draft, and the documents that its `$ref`s may resolve to.
    pub fn schema_config(mut self, config: Config) -> Builder {
        self.schema_config = config;
        self
    }

    /// Accepts a schema that [`check_authoring`] rejects: a sample value or a misspelt keyword.
    pub fn skip_authoring_check(mut self) -> Builder {
        self.needs_authoring_check = false;
        self
    }

    /// Sets the key order, extra keys and whitespace that the mask allows, overriding the settings.
    pub fn mask_options(mut self, options: Options) -> Builder {
        self.mask_options = Some(options);
        self
    }

    /// The number of CPU threads.
    pub fn threads(mut self, threads: usize) -> Builder {
        self.task_config.settings.threads = Some(threads);
        self
    }

    /// The maximum number of concurrent sequences.
    pub fn parallel(mut self, parallel: usize) -> Builder {
        self.task_config.settings.parallel = Some(parallel);
        self
    }

    /// The number of layers on a GPU. More than 0 without a GPU is an error.
    pub fn gpu_layers(mut self, layers: u32) -> Builder {
        self.task_config.settings.gpu_layers = Some(layers);
        self
    }

    /// Disables an optimization.
    pub fn without(mut self, optimization: Optimization) -> Builder {
        self.task_config.settings.without.push(optimization);
        self
    }

    /// Loads and checks the schema. It needs no model, so call it before downloading one.
    pub fn load_schema(&mut self) -> Result<Arc<Schema>, Error> {
        let schema = match &self.schema {
            SchemaState::Text(text) => Arc::new(Schema::parse(text, &self.schema_config)?),
            SchemaState::File(path) => Arc::new(Schema::from_file(path, &self.schema_config)?),
            SchemaState::Fields(fields) => {
                let text = parse_field_list(fields)?.to_string();
                Arc::new(Schema::parse(&text, &Config::default())?)
            }
            SchemaState::Loaded(schema) => schema.clone(),
            SchemaState::Grammar(grammar) => {
                check_grammar(grammar)?;
                return Ok(Contract::from_grammar(grammar.clone())?.schema().clone());
            }
            SchemaState::Compiled(compiled) => compiled.schema().clone(),
        };
        if self.needs_authoring_check {
            check_authoring(&schema)?;
            self.needs_authoring_check = false;
        }
        if !matches!(self.schema, SchemaState::Compiled(_)) {
            self.schema = SchemaState::Loaded(schema.clone());
        }
        Ok(schema)
    }

    /// Compiles the schema for `vocabulary`, which must be that of the task's model.
    pub fn compile_schema(
        &mut self,
        vocabulary: &Vocabulary,
    ) -> Result<Arc<CompiledSchema>, Error> {
        let settings = &self.task_config.settings;
        let options = self.mask_options.unwrap_or(settings.get_mask_options());
        let compiled: Arc<CompiledSchema> = match self.schema.clone() {
            SchemaState::Grammar(grammar) => {
                CompiledSchema::from_grammar(grammar, vocabulary, options)?.into()
            }
            SchemaState::Compiled(compiled) => self.load_schema().map(|_| compiled)?,
            _ => CompiledSchema::new(self.load_schema()?, vocabulary, options)?.into(),
        };
        self.schema = SchemaState::Compiled(compiled.clone());
        Ok(compiled)
    }

    /// Builds the task for a loaded model, to run on an [`Engine`] of the caller's.
    pub fn build_task(mut self, model: &Model) -> Result<Task, Error> {
        let compiled = self.compile_schema(model.vocabulary())?;
        Task::without_authoring_check(model, compiled, self.task_config)
    }

    /// Builds the extractor on a loaded model. Load it with [`Settings::get_model_options`].
    pub fn build_with_model(self, model: &Model) -> Result<Extractor, Error> {
        let task = self.build_task(model)?;
        let engine = Engine::new(model, task.settings().get_scheduler_options())?;
        Ok(Extractor::new(engine, task))
    }

    /// Loads the schema and the model. A model that is not in the cache is downloaded first.
    pub fn build(mut self) -> Result<Extractor, Error> {
        // Invalid arguments must fail before the download.
        self.task_config.settings.validate()?;
        self.load_schema()?;
        let path = resolve_model(self.model.as_deref(), &mut |_| {})?;
        let model = Model::load(&path, self.task_config.settings.get_model_options())?;
        self.build_with_model(&model)
    }
}
