//! The schema, prompt and settings that the records of a run share.

use std::sync::{Arc, OnceLock};

use maskwright_contract::{Stage, check_authoring, to_line};
use maskwright_llama::{Model, SubmitError};

use crate::{CompiledSchema, Error, Example, Prompt, Request, Scale, Settings};

/// The inputs of a task's prompt, and its settings. Construct it with `..Default::default()`.
#[derive(Clone, Default)]
pub struct TaskConfig {
    /// Added to the built-in instructions.
    pub instructions: Option<String>,
    /// Shown to the model instead of the schema's `x-examples`.
    pub examples: Option<Vec<Example>>,
    pub settings: Settings,
}

/// A compiled schema with its prompt and settings. It turns a text into a [`Request`].
#[derive(Clone)]
pub struct Task {
    schema: Arc<CompiledSchema>,
    prompt: Arc<Prompt>,
    settings: Settings,
    user_prompt_digest: String,
    instructions: Option<String>,
    /// Shared with its clones, so that it is fitted once.
    fitted_scale: Arc<OnceLock<Arc<Scale>>>,
}

impl Task {
    /// Fails if [`check_authoring`] refuses the schema, if a setting is out of range, if an
    /// example violates the schema, or if the prompt without a text fills the context of `model`.
    pub fn new(
        model: &Model,
        schema: Arc<CompiledSchema>,
        config: TaskConfig,
    ) -> Result<Task, Error> {
        check_authoring(schema.schema())?;
        Task::without_authoring_check(model, schema, config)
    }

    pub(crate) fn without_authoring_check(
        model: &Model,
        schema: Arc<CompiledSchema>,
        config: TaskConfig,
    ) -> Result<Task, Error> {
        config.settings.validate()?;
        // The stored settings must describe the mask that runs.
        let settings = config.settings.resolve(schema.options());
        let examples = match config.examples {
            Some(examples) => examples,
            None => Example::in_schema(schema.schema())?,
        };
        let contract = schema.contract();
        for (example, number) in examples.iter().zip(1..) {
            let context = settings.create_context(&example.text);
            let result = contract.check_value(example.expected.clone(), context);
            // An example that was valid when it was written must not expire.
            let may_be_expired = result.stage == Stage::Business && contract.uses_today();
            if let (Some(violation), false) = (result.errors.into_iter().next(), may_be_expired) {
                return Err(Error::Example { number, violation });
            }
        }

        let instructions = config.instructions.as_deref();
        let user_prompt_digest = digest_user_prompt(instructions, &examples);
        let prompt = Prompt::new(&schema, instructions, examples, &settings)?;
        let (messages, context) = (prompt.create_messages("", None), model.context_length());
        let mut tokens = model.get_min_token_count(&messages);
        if tokens < context {
            let rendered = model.render_prompt(&messages, settings.think > 0);
            tokens = rendered.map_err(SubmitError::from)?.tokens.len();
        }
        if tokens >= context {
            return Err(Error::PromptTooLong { tokens, context });
        }
        Ok(Task {
            user_prompt_digest,
            instructions: config.instructions,
            fitted_scale: Arc::default(),
            schema,
            prompt: Arc::new(prompt),
            settings,
        })
    }

    pub fn schema(&self) -> &Arc<CompiledSchema> {
        &self.schema
    }

    pub fn prompt(&self) -> &Prompt {
        &self.prompt
    }

    /// The digest of the instructions and examples that the task was built with. Unlike
    /// [`Prompt::digest`], it is the same in every release.
    pub fn get_user_prompt_digest(&self) -> &str {
        &self.user_prompt_digest
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The same schema and prompt, with other settings. The mask options remain the schema's.
    pub fn with_settings(&self, settings: Settings) -> Task {
        Task {
            settings: settings.resolve(self.schema.options()),
            ..self.clone()
        }
    }

    /// The scale of confidence, once [`Task::calibrate`] has fitted it.
    pub fn get_fitted_scale(&self) -> Option<&Scale> {
        self.fitted_scale.get().map(Arc::as_ref)
    }

    pub(crate) fn set_fitted_scale(&self, scale: Scale) {
        self.fitted_scale.get_or_init(|| Arc::new(scale));
    }

    /// The same task with a scale that an earlier calibration fitted.
    pub fn with_fitted_scale(&self, scale: Scale) -> Task {
        Task {
            fitted_scale: Arc::new(Arc::new(scale).into()),
            ..self.clone()
        }
    }

    /// The task with only `examples`, and without the caller's check or a minimum confidence.
    pub(crate) fn create_fold_task(&self, examples: Vec<Example>) -> Result<Task, Error> {
        let instructions = self.instructions.as_deref();
        let mut task = self.clone();
        task.prompt = Prompt::new(&self.schema, instructions, examples, &self.settings)?.into();
        (task.settings.check, task.settings.min_confidence) = (None, None);
        Ok(task)
    }

    /// The request for one text. `index` is the record's index in its input, from 0. It offsets
    /// the seed, so that a record's sampling does not depend on where a run resumes.
    pub fn request(&self, text: String, index: u64) -> Request {
        let mut settings = self.settings.clone();
        let offset = index.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        settings.sampling.seed = settings.sampling.seed.wrapping_add(offset);
        let evidence = self.prompt.create_evidence(&text);
        Request {
            messages: self.prompt.create_messages(&text, Some(&evidence)),
            shared_messages: self.prompt.create_messages("", None).into(),
            client: None,
            schema: Some(self.schema.clone()),
            evidence: Some(evidence),
            text,
            settings,
            stop: Vec::new(),
            stream: false,
            top_logprobs: None,
            scale: self.fitted_scale.get().cloned(),
        }
    }
}

/// A run's manifest stores this digest, so its input must not change.
fn digest_user_prompt(instructions: Option<&str>, examples: &[Example]) -> String {
    let examples = Vec::from_iter(examples.iter().map(|it| (it.text.trim(), &it.expected)));
    crate::digest(to_line(&(instructions, examples)))
}
