//! `tools` and `tool_choice`, as one schema and a part of the system message.
//!
//! No chat template's own tool syntax is used, so calls work alike on every model.

use maskwright_contract::to_line;
use maskwright_core::Whitespace;
use serde_json::{Value, json};

use super::fields::Fields;
use super::format::Format;
use crate::cache::SchemaSource;
use crate::envelope::{ANSWER, ARGUMENTS, NAME};
use crate::error::ApiError;

/// The maximum number of tools and the maximum length of a name, as at OpenAI.
const MAX_TOOLS: usize = 128;
const MAX_NAME_LENGTH: usize = 64;
/// The document that holds the answer's schema. No tool can have this name.
const ANSWER_DOCUMENT: &str = "response_format.json_schema";

struct Tool {
    name: String,
    description: Option<String>,
    parameters: Value,
}

/// The tools that this completion may call. There is at least one.
pub(super) struct Tools {
    tools: Vec<Tool>,
    /// Whether the completion may be an answer instead.
    may_answer: bool,
}

impl Tools {
    /// `None` if the completion cannot be a call.
    pub(super) fn read(request: &mut Fields) -> Result<Option<Tools>, ApiError> {
        let definitions = request.read_objects("tools")?;
        if definitions.len() > MAX_TOOLS {
            return Err(ApiError::invalid(
                "tools",
                format!("there are more than the limit of {MAX_TOOLS}"),
            ));
        }
        let mut tools: Vec<Tool> = Vec::new();
        for fields in definitions {
            let tool = Tool::read(fields)?;
            if tools.iter().any(|other| other.name == tool.name) {
                return Err(ApiError::invalid(
                    "tools",
                    format!("two are named {}", tool.name),
                ));
            }
            tools.push(tool);
        }
        let choice = request.take("tool_choice").unwrap_or(json!("auto"));
        let may_answer = match choice.as_str() {
            Some("none") => return Ok(None),
            Some("auto") if tools.is_empty() => return Ok(None),
            Some("auto") => true,
            Some("required") => false,
            Some(_) => {
                return Err(ApiError::invalid(
                    "tool_choice",
                    "expected auto, required, none or a function",
                ));
            }
            None => {
                let mut function = read_function(Fields::new("tool_choice".into(), choice)?)?;
                let name = function.read_required("name", Fields::read_string)?;
                function.finish()?;
                tools.retain(|tool| tool.name == name);
                false
            }
        };
        if tools.is_empty() {
            return Err(ApiError::invalid(
                "tool_choice",
                "it asks for a tool that `tools` does not list",
            ));
        }
        Ok(Some(Tools { tools, may_answer }))
    }

    /// The schema of the envelope. Each tool's schema is a document of its own, so that its
    /// references and its draft resolve independently of the others.
    pub(super) fn create_source(&self, format: &Format) -> SchemaSource {
        let create_closed_object = |properties: Value, required: &[&str]| json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
        let (mut branches, mut documents) = (Vec::new(), Vec::new());
        for Tool {
            name, parameters, ..
        } in &self.tools
        {
            let properties =
                json!({NAME: {"const": name}, ARGUMENTS: {"type": "object", "$ref": name}});
            branches.push(create_closed_object(properties, &[NAME, ARGUMENTS]));
            documents.push((name.clone(), parameters.to_string()));
        }
        if self.may_answer {
            branches.push(create_closed_object(
                json!({ANSWER: {"$ref": ANSWER_DOCUMENT}}),
                &[ANSWER],
            ));
            let answer = format.get_schema().unwrap_or(json!({"type": "string"}));
            documents.push((ANSWER_DOCUMENT.into(), answer.to_string()));
        }
        let root = if branches.len() == 1 {
            branches.remove(0)
        } else {
            json!({"anyOf": branches})
        };
        SchemaSource {
            root: root.to_string(),
            documents,
            whitespace: Whitespace::SingleLine,
        }
    }

    /// The text after a tool's result. Without it, a small model repeats its call indefinitely.
    pub(super) fn format_reminder(&self) -> Option<String> {
        let lead =
            "Unless you need another tool, tell me what this means in a reply that starts with";
        self.may_answer.then(|| format!(r#"{lead} {{"{ANSWER}":"#))
    }

    pub(super) fn format_instructions(&self, format: &Format) -> String {
        let mut text = String::from("You have these tools:\n");
        for Tool {
            name,
            description,
            parameters,
        } in &self.tools
        {
            let description = description
                .as_ref()
                .map(|description| format!(": {description}"))
                .unwrap_or_default();
            text += &format!(
                "- {name}{description}\n  Its arguments: {}\n",
                to_line(parameters)
            );
        }
        text += &format!(
            r#"To call a tool, reply {{"{NAME}": "the tool's name", "{ARGUMENTS}": {{...}}}}."#
        );
        if self.may_answer {
            text += "\nWhen no tool is needed, or a tool has returned what you need, reply ";
            text += &match format.get_schema() {
                None => format!(r#"{{"{ANSWER}": ...}} with your message as a string."#),
                Some(schema) => format!(
                    r#"{{"{ANSWER}": ...}} with a value of this schema: {}"#,
                    to_line(&schema)
                ),
            };
            if let Format::Schema {
                description: Some(description),
                ..
            } = format
            {
                text += &format!("\n{description}");
            }
        }
        text
    }
}

impl Tool {
    fn read(fields: Fields) -> Result<Tool, ApiError> {
        let mut function = read_function(fields)?;
        let name = function.read_required("name", Fields::read_string)?;
        let is_valid = name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-');
        if !is_valid || !(1..=MAX_NAME_LENGTH).contains(&name.len()) {
            let reason = format!(
                "expected 1 to {MAX_NAME_LENGTH} ASCII letters, digits, underscores and hyphens"
            );
            return Err(ApiError::invalid(&function.get_path("name"), reason));
        }
        let description = function.read_string("description")?;
        // OpenAI's way to say "no arguments" is to name none, which JSON Schema reads as "any".
        let empty_schemas = [
            json!({}),
            json!({"type": "object", "properties": {}}),
            json!({"type": "object", "properties": {}, "required": []}),
        ];
        let parameters = function
            .take("parameters")
            .filter(|schema| !empty_schemas.contains(schema));
        let parameters =
            parameters.unwrap_or(json!({"type": "object", "additionalProperties": false}));
        function.read_boolean("strict")?;
        function.finish()?;
        Ok(Tool {
            name,
            description,
            parameters,
        })
    }
}

/// The inside of `{"type": "function", "function": {...}}`.
fn read_function(mut fields: Fields) -> Result<Fields, ApiError> {
    fields.require_neutral("type", "\"function\"", |kind| kind == "function")?;
    let function = fields.read_required("function", Fields::read_object)?;
    fields.finish()?;
    Ok(function)
}
