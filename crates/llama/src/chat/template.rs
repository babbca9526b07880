//! Renders a GGUF's Jinja chat template as `transformers` would.

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, Error, ErrorKind, Value, context};

use crate::{Message, PromptError, Role};

/// A template comes with a model's file, so its work is bounded.
const FUEL: u64 = 200_000_000;

pub(super) struct Template {
    environment: Environment<'static>,
    bos_token: String,
    eos_token: String,
}

impl Template {
    pub fn new(
        source: &str,
        bos_token: String,
        eos_token: String,
    ) -> Result<Template, PromptError> {
        let mut environment = Environment::new();
        let syntax = SyntaxConfig::builder()
            .trim_blocks(true)
            .lstrip_blocks(true)
            .build();
        environment.set_syntax(syntax.map_err(convert_error)?);
        environment.set_fuel(Some(FUEL));
        environment
            .set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_function(
            "raise_exception",
            |message: String| -> Result<Value, Error> {
                Err(Error::new(ErrorKind::InvalidOperation, message))
            },
        );
        environment.add_function("strftime_now", format_fixed_date);
        environment
            .add_template_owned("chat", replace_generation_tags(source))
            .map_err(convert_error)?;
        Ok(Template {
            environment,
            bos_token,
            eos_token,
        })
    }

    /// The chat, with the generation prompt.
    pub fn render(&self, messages: &[Message], think: bool) -> Result<String, PromptError> {
        self.render_messages(messages, think, true)
    }

    /// The chat without a generation prompt after its last message.
    pub fn render_history(&self, messages: &[Message], think: bool) -> Result<String, PromptError> {
        self.render_messages(messages, think, false)
    }

    fn render_messages(
        &self,
        messages: &[Message],
        think: bool,
        add_generation_prompt: bool,
    ) -> Result<String, PromptError> {
        let render =
            |reasoning| self.render_once(messages, think, add_generation_prompt, reasoning);
        // Some templates reject an assistant message that has no `reasoning_content`.
        render(None).or_else(|error| render(Some("")).map_err(|_| error))
    }

    fn render_once(
        &self,
        messages: &[Message],
        think: bool,
        add_generation_prompt: bool,
        reasoning: Option<&str>,
    ) -> Result<String, PromptError> {
        let messages: Vec<Value> = messages
            .iter()
            .map(|message| {
                let role = match message.role {
                    Role::System => "system",
                    Role::User => "user",
                    Role::Assistant => "assistant",
                };
                let content = message.content.as_str();
                match reasoning.filter(|_| message.role == Role::Assistant) {
                    Some(reasoning) => {
                        context! { role => role, content => content, reasoning_content => reasoning }
                    }
                    None => context! { role => role, content => content },
                }
            })
            .collect();
        let context = context! {
            messages => messages,
            add_generation_prompt => add_generation_prompt,
            bos_token => self.bos_token.as_str(),
            eos_token => self.eos_token.as_str(),
            // Families differ in the name of this variable.
            enable_thinking => think,
            thinking => think,
            thinking_budget => if think { -1 } else { 0 },
        };
        self.environment
            .get_template("chat")
            .and_then(|chat| chat.render(context))
            .map_err(convert_error)
    }
}

/// An error's own text would show the template's variables, and so the user's text.
fn convert_error(error: Error) -> PromptError {
    PromptError::Template(
        error
            .detail()
            .map_or_else(|| error.kind().to_string(), str::to_owned),
    )
}

/// The date that Llama 3's templates fall back on. The system clock would make runs irreproducible.
fn format_fixed_date(format: &str) -> String {
    let fields = [
        ("%Y", "2024"),
        ("%y", "24"),
        ("%m", "07"),
        ("%B", "July"),
        ("%b", "Jul"),
        ("%d", "26"),
        ("%-d", "26"),
        ("%A", "Friday"),
        ("%a", "Fri"),
        ("%H", "00"),
        ("%M", "00"),
        ("%S", "00"),
    ];
    fields
        .iter()
        .fold(format.to_owned(), |date, (field, value)| {
            date.replace(field, value)
        })
}

/// `{% generation %}` marks the assistant's text for training. As a condition that always holds,
/// it keeps its effect on white space.
fn replace_generation_tags(source: &str) -> String {
    let mut source = source.to_owned();
    for (tag, replacement) in [("generation", "if true"), ("endgeneration", "endif")] {
        for open in ["{% ", "{%- "] {
            for close in [" %}", " -%}"] {
                source = source.replace(
                    &format!("{open}{tag}{close}"),
                    &format!("{open}{replacement}{close}"),
                );
            }
        }
    }
    source
}
