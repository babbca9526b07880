//! The steps from the flags to an extractor, for both one text and many records.

use std::sync::Arc;

use anyhow::Result;
use maskwright_extract::{Extractor, TaskConfig, uses_time_zone};
use maskwright_pipeline::{StoredDefaults, has_stored_run};
use maskwright_schema::Schema;

use super::args::Args;
use crate::flags::{ModelFlag, load_model, report_time_zone};
use crate::stats::{Timings, measure_time};

pub(super) struct Setup<'a> {
    pub(super) args: &'a Args,
    config: TaskConfig,
    model: ModelFlag,
    pub(super) schema: Arc<Schema>,
    timings: Timings,
}

impl Setup<'_> {
    /// Reads the schema and the examples, so that their errors precede a model's download.
    pub(super) fn load(args: &Args) -> Result<Setup<'_>> {
        let mut timings = Timings::start();
        let has_stored_run = (args.output.as_deref())
            .is_some_and(|output| has_stored_run(output, args.get_start_mode()));
        let schema = measure_time(&mut timings.compile, || match has_stored_run {
            true => args.schema.load_for_stored_run(),
            false => args.schema.load(),
        })?;
        Ok(Setup {
            args,
            config: args
                .generation
                .read_task_config(&schema, &args.input.table.column)?,
            model: args.model.clone(),
            schema,
            timings,
        })
    }

    /// Takes each value that no flag sets from the run being continued.
    pub(super) fn apply_stored_defaults(&mut self, stored: &StoredDefaults) {
        let settings = &mut self.config.settings;
        settings.today = self.args.generation.get_today().unwrap_or(stored.today);
        if settings.time_zone.is_none() {
            settings.time_zone.clone_from(&stored.time_zone);
        }
        if self.model.model.is_none() && self.model.get_name() != stored.model {
            notice!(
                "Using {}, the default model when this run started",
                stored.model
            );
            self.model.model = Some(stored.model.clone());
        }
    }

    /// Loads the model and compiles the schema. `--show-prompt` prints the prompt for `text`.
    pub(super) fn build_extractor(&mut self, text: &str) -> Result<Extractor> {
        let Setup { args, timings, .. } = self;
        let (path, settings) = (self.model.resolve()?, &self.config.settings);
        let model = measure_time(&mut timings.load, || load_model(&path, settings))?;
        // `load` has applied the authoring check, as a warning only for a stored run.
        let mut builder = (args.schema.resume_builder(self.schema.clone())?)
            .skip_authoring_check()
            .task_config(self.config.clone());
        measure_time(&mut timings.compile, || {
            args.schema.compile(&mut builder, model.vocabulary())
        })?;
        let extractor = builder.build_with_model(&model);
        let extractor = extractor.map_err(|error| args.generation.add_examples_path(error))?;
        if uses_time_zone(&self.schema) && !args.generation.has_time_zone() {
            report_time_zone(settings);
        }
        if args.show_prompt {
            let messages = extractor.task().prompt().messages(text);
            notice!(
                "{}",
                model.render_prompt(&messages, settings.think > 0)?.text
            );
        }
        Ok(extractor)
    }

    pub(super) fn print_stats(&self, extractor: &Extractor) {
        if self.args.stats {
            notice!("{}", self.timings.format_report(extractor.engine()));
        }
    }
}
