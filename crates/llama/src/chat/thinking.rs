//! How each family of models separates its reasoning from its completion.

/// The delimiters of a reasoning block.
#[derive(Debug)]
pub(super) struct ReasoningFormat {
    /// A template of the family contains this.
    signature: &'static str,
    pub open: &'static str,
    /// What the model writes to end its reasoning.
    pub close: &'static str,
    /// What follows `close` if the template's completion header does not show it.
    separator: &'static str,
}

const fn create_format(
    open: &'static str,
    close: &'static str,
    separator: &'static str,
) -> ReasoningFormat {
    ReasoningFormat {
        signature: close,
        open,
        close,
        separator,
    }
}

static FORMATS: [ReasoningFormat; 7] = [
    create_format("<think>\n", "</think>", "\n\n"),
    create_format("[THINK]", "[/THINK]", ""),
    create_format("<|channel>thought\n", "<channel|>", ""),
    create_format("<seed:think>", "</seed:think>", ""),
    create_format("<|START_THINKING|>", "<|END_THINKING|>", ""),
    create_format(
        "Here are my reasoning steps:\n",
        "[BEGIN FINAL RESPONSE]",
        "\n",
    ),
    ReasoningFormat {
        signature: "<|channel|>final<|message|>",
        ..create_format(
            "<|channel|>analysis<|message|>",
            "<|end|>",
            "<|start|>assistant",
        )
    },
];

impl ReasoningFormat {
    pub fn detect(source: &str) -> Option<&'static ReasoningFormat> {
        FORMATS
            .iter()
            .find(|format| source.contains(format.signature))
    }

    /// The text between `close` and the completion, for a template with the completion header `header`.
    pub fn get_completion_prefix(&self, header: &str) -> String {
        match header.rsplit_once(self.close) {
            Some((_, prefix)) => prefix.to_owned(),
            None => [self.separator, header].concat(),
        }
    }

    /// Ends a rendered prompt inside a reasoning block if `think`, and otherwise where the completion
    /// starts, whichever of the two the template chose.
    pub fn end_prompt(&self, prompt: &mut String, think: bool, header: &str) {
        let open_tag = self.open.trim_end();
        let is_open = prompt.trim_end().ends_with(open_tag);
        match (think, is_open) {
            (true, true) => {}
            (true, false) => {
                let (before_block, _) = header.split_once(open_tag).unwrap_or_default();
                prompt.extend([before_block, self.open]);
            }
            (false, true) => {
                if prompt.ends_with('\n') {
                    prompt.push('\n');
                }
                prompt.extend([self.close, &self.get_completion_prefix(header)]);
            }
            (false, false) if prompt.trim_end().ends_with(self.close) => {
                prompt.extend(header.rsplit(self.close).next());
            }
            (false, false) => prompt.push_str(header),
        }
    }
}
