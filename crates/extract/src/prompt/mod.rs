//! The messages that ask a model for a schema's value.
//!
//! A small model follows earlier turns far better than instructions, so a prompt for the mask always
//! has some: the user's examples, or else a demonstration. Where a field may be absent, turns that
//! demonstrate the reverse question come first.

mod demonstration;
mod example;
mod fields;
mod grammar;
mod template;

use std::sync::Arc;

use maskwright_contract::{Contract, Date, to_line};
use maskwright_llama::Message;
use maskwright_normalize::Conventions;
use maskwright_schema::{Outline, Schema, Types};

pub use example::Example;

use crate::grounding::{Evidence, Grounding};
use crate::values::{Field, Source};
use crate::{CompiledSchema, Decoding, Error, Settings};

const TASK_INSTRUCTION: &str = "Extract data from the user's text. Answer with JSON only.";
const NULL_INSTRUCTION: &str =
    "Use null for each field that the text does not mention. Never guess.";
const TEXT_HEADER: &str = "Text: ";

/// Up to this many examples are all shown, in turns that the records share and the model evaluates
/// once. Of more, each record is shown its nearest.
const MAX_SHARED_EXAMPLES: usize = 16;
const MAX_NEAREST_EXAMPLES: usize = 4;
/// The nearest example is shown whatever its size, and others while all fit in this.
const MAX_NEAREST_BYTES: usize = 1600;
/// So many short examples are also shown as answers to the reverse question.
const MAX_LABELLED_EXAMPLES: usize = 4;
const MAX_LABELLED_BYTES: usize = 600;
/// After the demonstration the fields are listed in the record's turn, which helps only for a short list.
const MAX_REPEATED_BYTES: usize = 1024;

/// Everything that comes before a record's text, which comes last so that records share the rest.
#[derive(Clone)]
pub struct Prompt {
    schema: Arc<CompiledSchema>,
    /// Set if code converts the dates that the model copies.
    conventions: Option<Conventions>,
    grounding: Arc<Grounding>,
    /// The instructions, with the fields.
    system: Message,
    /// The turns that all records share.
    shared_messages: Vec<Message>,
    /// What precedes the text in the next user's turn, and in each turn after that.
    headers: [String; 2],
    /// Replaces them for a text with no number or date, so that the model can show that it would
    /// rather leave a required one null.
    numberless_header: Option<String>,
}

/// The lines that follow the fields.
fn format_extra_instructions(
    contract: &Contract,
    instructions: Option<&str>,
    today: Date,
) -> String {
    let mut lines = String::new();
    if contract.uses_today() {
        lines += &format!("\nToday is {}, {today}.", today.weekday());
        lines.extend(today.next().map(|it| format!(" Tomorrow is {it}.")));
    }
    lines.extend(instructions.map(|it| format!("\n{it}")));
    lines
}

/// If no field is declared, a model would copy the demonstration's field.
fn has_free_keys_only(schema: &Schema) -> bool {
    let outline = Outline::possible(schema, &[schema.root()]);
    outline.named_types().intersects(Types::OBJECT) && outline.fields().is_empty()
}

fn format_header(fields: &str) -> String {
    format!("Fields:\n{fields}\n\n{TEXT_HEADER}")
}

impl Prompt {
    /// Without the schema's mask, the prompt is plain: the fields, and the examples or else a template.
    pub(crate) fn new(
        schema: &Arc<CompiledSchema>,
        instructions: Option<&str>,
        examples: Vec<Example>,
        settings: &Settings,
    ) -> Result<Prompt, Error> {
        let is_masked =
            matches!(settings.decoding, Decoding::Schema) && schema.get_grammar().is_none();
        let conventions = settings.get_conventions();
        let mut grounding = Grounding::new(schema, examples.into(), &conventions);
        let (examples, conventions) = (
            grounding.examples.clone(),
            grounding.complete_conventions(&conventions),
        );
        let mut fields = match schema.get_grammar() {
            Some(_) => String::new(),
            None => fields::format_field_list(schema.schema(), is_masked)?,
        };
        // The line makes a small model cut names short, so it is shown only where it is needed.
        let is_grounded = is_masked && settings.grounding;
        let may_be_absent = |it: &Field| it.is_nullable || it.is_optional || it.is_item;
        let has_null_instruction = is_grounded && schema.has_field(may_be_absent);
        if has_null_instruction {
            fields += &format!("\n{NULL_INSTRUCTION}");
        }
        fields += &format_extra_instructions(schema.contract(), instructions, settings.today);
        if !is_masked && examples.is_empty() {
            fields += &format!("\n{}", template::format_instruction(schema.schema()));
        }

        let has_labels = is_grounded && schema.has_field(Field::is_verifiable);
        let has_demonstration = is_masked
            && examples.is_empty()
            && (has_labels || fields.len() <= MAX_REPEATED_BYTES)
            && !has_free_keys_only(schema.schema());
        let mut demonstrations = Vec::new();
        demonstrations.extend(demonstration::LABELS.iter().filter(|_| has_labels));
        demonstrations.extend(has_demonstration.then_some(&demonstration::EXTRACTION));
        grounding.can_verify = has_labels;
        let names = demonstrations.iter().flat_map(|it| it.names);
        grounding.prompt_names = names
            .copied()
            .filter(|name| !fields.contains(name))
            .collect();

        let system = Message::system(match schema.get_grammar() {
            Some(grammar) => grammar::format_grammar_instruction(grammar, instructions),
            None => format!("{TASK_INSTRUCTION}\n{fields}"),
        });
        let mut prompt = Prompt {
            schema: schema.clone(),
            conventions: is_masked.then_some(conventions),
            grounding: Arc::new(grounding),
            shared_messages: vec![system.clone()],
            system,
            headers: Default::default(),
            numberless_header: None,
        };
        if !demonstrations.is_empty() {
            let turns = demonstrations.iter().flat_map(|it| {
                [
                    Message::user(format_header(it.fields) + it.text),
                    Message::assistant(it.answer),
                ]
            });
            prompt.shared_messages = [Message::system(TASK_INSTRUCTION)]
                .into_iter()
                .chain(turns)
                .collect();
            prompt.headers = [format_header(&fields), TEXT_HEADER.to_owned()];
            if is_grounded
                && !has_null_instruction
                && schema.has_field(|it| it.kind.is_normalized())
            {
                prompt.numberless_header =
                    Some(format_header(&format!("{fields}\n{NULL_INSTRUCTION}")));
            }
        }
        let short_examples = examples
            .iter()
            .filter(|it| has_labels && it.text.len() <= MAX_LABELLED_BYTES);
        let labelled = short_examples.map(|it| (it, prompt.format_answer(it).labels));
        let labelled = labelled
            .take(16 * MAX_LABELLED_EXAMPLES)
            .filter(|it| !it.1.is_empty())
            .take(MAX_LABELLED_EXAMPLES);
        let shared_examples = examples
            .iter()
            .filter(|_| examples.len() <= MAX_SHARED_EXAMPLES);
        let turns = Vec::from_iter(
            labelled.chain(shared_examples.map(|it| (it, prompt.format_answer(it).json))),
        );
        if !turns.is_empty() {
            prompt.shared_messages = prompt.append_turns(turns);
            prompt.headers[0] = prompt.headers[1].clone();
        }
        Ok(prompt)
    }

    pub fn get_examples(&self) -> &[Example] {
        &self.grounding.examples
    }

    fn format_answer(&self, example: &Example) -> example::Answer {
        example.format_answer(&self.schema, self.conventions.as_ref())
    }

    /// The shared messages, and then each example with its answer.
    fn append_turns(&self, turns: Vec<(&Example, String)>) -> Vec<Message> {
        let mut messages = self.shared_messages.clone();
        for (index, (example, answer)) in turns.into_iter().enumerate() {
            let text = format!("{}{}", self.headers[index.min(1)], example.text.trim());
            messages.extend([Message::user(text), Message::assistant(answer)]);
        }
        messages
    }

    /// The messages that precede a conversation that is given instead of a text.
    pub fn opening(&self) -> Vec<Message> {
        let examples = self.grounding.examples.iter().take(MAX_SHARED_EXAMPLES);
        let turns = examples.flat_map(|it| {
            [
                Message::user(it.text.trim()),
                Message::assistant(self.format_answer(it).json),
            ]
        });
        [self.system.clone()].into_iter().chain(turns).collect()
    }

    /// The chat that asks about `text`.
    pub fn messages(&self, text: &str) -> Vec<Message> {
        self.create_messages(text, Some(&self.create_evidence(text)))
    }

    pub(crate) fn create_evidence(&self, text: &str) -> Evidence {
        Evidence::new(self.grounding.clone(), text)
    }

    /// Without `evidence`, the chat has only the examples that all records share.
    pub(crate) fn create_messages(&self, text: &str, evidence: Option<&Evidence>) -> Vec<Message> {
        let evidence = evidence.filter(|_| self.grounding.examples.len() > MAX_SHARED_EXAMPLES);
        let nearest = evidence.map_or(Vec::new(), |it| {
            it.list_nearest_examples(MAX_NEAREST_EXAMPLES)
        });
        let (mut turns, mut byte_count) = (Vec::new(), 0);
        for example in nearest {
            let json = self.format_answer(example).json;
            byte_count += example.text.len() + json.len();
            if turns.is_empty() || byte_count <= MAX_NEAREST_BYTES {
                // The most similar one comes last, next to the record.
                turns.insert(0, (example, json));
            }
        }
        let is_numberless = |_: &&String| {
            let source = self.conventions.clone().map(|it| Source::new(text, it));
            !text.is_empty() && source.is_some_and(|it| !it.has_number_or_date())
        };
        let header = (self.numberless_header.as_ref().filter(is_numberless))
            .unwrap_or(&self.headers[turns.len().min(1)]);
        let mut messages = self.append_turns(turns);
        messages.push(Message::user(format!("{header}{}", text.trim())));
        messages
    }

    /// The digest of the messages that all records share.
    pub fn digest(&self) -> String {
        let messages = self.create_messages("", None);
        let contents: Vec<&str> = messages.iter().map(|it| &*it.content).collect();
        crate::digest(to_line(&contents))
    }
}

#[cfg(test)]
mod tests;
