//! The prompt of each mode.
//!
//! The prompt of `decode` is designed for the mask: it demonstrates answers that are not JSON, and
//! leaves dates for code to convert. The modes without that mask get a plain one.

use std::sync::Arc;

use maskwright_extract::{CompiledSchema, Decoding, Error, Task, TaskConfig};
use maskwright_llama::Model;

/// One task for the modes that the schema masks, and one for the others.
pub struct Tasks {
    pub masked: Task,
    pub unmasked: Task,
}

impl Tasks {
    /// `same_prompt` gives the unmasked modes the prompt of `decode` too.
    pub fn new(
        model: &Model,
        schema: Arc<CompiledSchema>,
        mut config: TaskConfig,
        same_prompt: bool,
    ) -> Result<Tasks, Error> {
        let masked = Task::new(model, schema.clone(), config.clone())?;
        config.settings.decoding = Decoding::Free;
        let unmasked = match same_prompt {
            true => masked.clone(),
            false => Task::new(model, schema, config)?.with_settings(masked.settings().clone()),
        };
        Ok(Tasks { masked, unmasked })
    }
}
