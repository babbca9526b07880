//! `--regex`, `--choice` and `--grammar`.

use std::cell::OnceCell;
use std::path::Path;
use std::sync::Arc;

use maskwright_core::Grammar;
use maskwright_core::grammar::GrammarError;

#[derive(clap::Args)]
#[group(multiple = false, conflicts_with_all = ["schema", "fields", "draft"])]
pub struct GrammarFlags {
    /// Instead of --schema: the output is text that matches this regex as a whole
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    regex: Option<String>,
    /// Instead of --schema: the output is one of these; give the flag once for each
    #[arg(long, value_name = "TEXT", allow_negative_numbers = true)]
    choice: Vec<String>,
    /// Instead of --schema: the output is text that follows this .gbnf or .lark grammar
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    grammar: Option<String>,
    /// The file is read once, since it may be a pipe.
    #[arg(skip)]
    loaded: OnceCell<Result<Option<Arc<Grammar>>, GrammarError>>,
}

impl GrammarFlags {
    /// `None` without any of the flags.
    pub fn load(&self) -> Result<Option<Arc<Grammar>>, GrammarError> {
        let load_grammar = || match (&self.regex, &self.grammar) {
            (Some(regex), _) => Some(Grammar::from_regex(regex)),
            (_, Some(path)) => Some(Grammar::from_file(Path::new(path), None)),
            _ => (!self.choice.is_empty()).then(|| Grammar::from_choices(&self.choice)),
        };
        (self
            .loaded
            .get_or_init(|| Ok(load_grammar().transpose()?.map(Arc::new))))
        .clone()
    }

    pub fn get_path(&self) -> Option<&str> {
        self.grammar.as_deref()
    }

    /// The flag that gives the grammar, unless that is a file.
    pub fn get_inline_flag(&self) -> Option<&'static str> {
        (self.regex.as_ref().map(|_| "--regex")).or(self.choice.first().map(|_| "--choice"))
    }
}
