//! Runs each system on one task with one set of examples.

use std::path::Path;

use anyhow::{Context, Result};
use maskwright_contract::to_line;
use maskwright_evaluation::{Config, Mode, Tasks, run_modes, warm_up};
use maskwright_extract::{Engine, Example, Extractor, Outcome, Settings, TaskConfig};
use maskwright_llama::{Message, Model, Role, Scheduler};
use maskwright_schema::Outline;
use serde_json::{Value, json};

use super::dataset::Dataset;
use super::recording::Answer;
use crate::server::{MAX_TOKENS, Server, Setting};
use crate::workload::observe_extractor;

pub struct Measurement {
    /// In the order of the dataset's records.
    pub answers: Vec<Answer>,
    pub seconds: f64,
    pub server_setting: Option<String>,
}

pub struct Experiment<'a> {
    model: &'a Model,
    dataset: &'a Dataset,
    examples: &'a [Example],
    tasks: Tasks,
}

impl<'a> Experiment<'a> {
    pub fn new(
        model: &'a Model,
        dataset: &'a Dataset,
        examples: &'a [Example],
        settings: &Settings,
    ) -> Result<Experiment<'a>> {
        let config = TaskConfig {
            examples: Some(examples.to_vec()),
            settings: settings.clone(),
            ..TaskConfig::default()
        };
        let schema = dataset.workload.compile_schema(model)?;
        Ok(Experiment {
            model,
            dataset,
            examples,
            tasks: Tasks::new(model, schema, config, false)?,
        })
    }

    fn get_settings(&self) -> &Settings {
        self.tasks.masked.settings()
    }

    pub fn run_maskwright(&self) -> Result<Measurement> {
        let mut engine = Engine::new(self.model, self.get_settings().get_scheduler_options())?;
        (self.tasks.masked).calibrate(&mut engine, |notice| eprintln!("{notice}"), || false)?;
        warm_up(&mut engine, &self.tasks.masked)?;
        let mut extractor = Extractor::new(engine, self.tasks.masked.clone());
        let mut answers = Vec::new();
        let texts = self.dataset.workload.get_texts();
        let run = observe_extractor(&mut extractor, texts, |it| answers.push(create_answer(it)))?;
        Ok(Measurement {
            answers,
            seconds: run.elapsed.as_secs_f64(),
            server_setting: None,
        })
    }

    pub fn run_prompt_mode(&self) -> Result<Measurement> {
        let fixtures = self.dataset.list_fixtures();
        let config = Config {
            modes: vec![Mode::Prompt],
            ..Config::new(&self.tasks.masked, &fixtures)
        };
        let options = self.get_settings().get_scheduler_options();
        let mut runs = run_modes(
            self.model,
            options,
            &self.tasks,
            &fixtures,
            &config,
            |_, _| {},
        )?;
        let run = runs.pop().context("the prompt mode did not run")?;
        let answers = run.outputs.into_iter().map(|output| Answer {
            stage: Some(output.validation.stage.to_string()),
            value: output.validation.value,
            ..Answer::default()
        });
        Ok(Measurement {
            answers: answers.collect(),
            seconds: run.elapsed.as_secs_f64(),
            server_setting: None,
        })
    }

    /// Returns the run of the fastest of `settings`. A record whose prompt exceeds the model's
    /// context is not sent, and has no value.
    pub fn run_server(
        &self,
        program: &Path,
        settings: &[Setting],
        has_schema_prompt: bool,
    ) -> Result<Measurement> {
        let (model, workload) = (self.model, &self.dataset.workload);
        let schema = workload.get_schema_json()?;
        let create_chat = |text: &str| match has_schema_prompt {
            true => self.create_schema_chat(&schema, text),
            false => self.tasks.masked.prompt().messages(text),
        };
        let (mut indices, mut chats, mut longest_prompt) = (Vec::new(), Vec::new(), 0);
        for (index, record) in workload.records.iter().enumerate() {
            let chat = create_chat(&record.text);
            let token_count = model.render_prompt(&chat, false)?.tokens.len();
            if token_count < model.context_length() {
                longest_prompt = longest_prompt.max(token_count);
                indices.push(index);
                chats.push(chat);
            }
        }
        let threads = Scheduler::new(model, self.get_settings().get_scheduler_options())?.threads();
        let max_tokens = self.compute_server_max_tokens();
        let mut runs = Vec::new();
        for setting in settings {
            let server = Server::start(
                program,
                model.path(),
                threads,
                setting,
                longest_prompt,
                max_tokens,
            )?;
            server.warm_up(&create_chat("."))?;
            runs.push((setting, server.extract(chats.iter().cloned(), &schema)?));
        }
        let fastest = runs.into_iter().min_by_key(|(_, run)| run.elapsed);
        let (setting, run) = fastest.context("--settings is empty")?;
        let mut answers = vec![Answer::default(); workload.records.len()];
        for (index, (value, _)) in indices.into_iter().zip(run.answers) {
            answers[index].value = Some(value).filter(|it| !it.is_null());
        }
        Ok(Measurement {
            answers,
            seconds: run.elapsed.as_secs_f64(),
            server_setting: Some(setting.to_string()),
        })
    }

    /// Twice the longest label, so that the limit cuts off no correct answer.
    fn compute_server_max_tokens(&self) -> usize {
        let labels = (self.dataset.workload.records.iter()).map(|it| to_line(&it.expected));
        let lengths =
            labels.filter_map(|label| Some(self.model.vocabulary().encode(&label)?.len()));
        MAX_TOKENS.max(2 * lengths.max().unwrap_or(0))
    }

    /// The chat that a user of llama-server would write. It has the examples that maskwright's
    /// prompt shows for `text`, in the same order.
    fn create_schema_chat(&self, schema: &Value, text: &str) -> Vec<Message> {
        let mut instruction = format!(
            "Extract data from the user's text. Answer with JSON that matches this schema:\n{}",
            to_line(schema)
        );
        // Without a date field, a small model copies the date into another field.
        let loaded = self.tasks.masked.schema().schema();
        let outline = Outline::possible(loaded, &Vec::from_iter(loaded.nodes()));
        if !outline.list_temporal_formats().is_empty() {
            instruction += &format!("\nToday is {}.", self.get_settings().today);
        }
        let mut chat = vec![Message::system(instruction)];
        let mut messages = self.tasks.masked.prompt().messages(text);
        messages.pop();
        for message in messages.into_iter().filter(|it| it.role == Role::User) {
            if let Some(example) = self
                .examples
                .iter()
                .find(|it| it.text.trim() == message.content)
            {
                chat.extend([message, Message::assistant(to_line(&example.expected))]);
            }
        }
        chat.push(Message::user(text.trim()));
        chat
    }
}

fn create_answer(outcome: &Outcome) -> Answer {
    let completion = outcome.get_completion();
    let revisable = completion.filter(|it| outcome.value().is_some() || !it.errors.is_empty());
    Answer {
        value: outcome.value().cloned(),
        stage: Some(outcome.stage().to_string()),
        completion: revisable.and_then(|it| serde_json::from_str(&it.text).ok()),
        slots: completion.map(|it| json!(it.slots)),
        decisions: completion.map(|it| json!(it.decisions)),
    }
}
