//! `decode explain`: which keywords the mask enforces, and which tokens it allows after a prefix.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use maskwright_core::grammar::Definition;
use maskwright_core::{Constraint, DeadEnd, Matcher, Unenforced, Vocabulary};
use maskwright_llama::load_vocabulary;
use maskwright_schema::{Keyword, NodeId, Outline, Schema, Types};

use crate::flags::{MaskFlags, ModelFlag, SchemaFlags};
use crate::status::Status;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    schema: SchemaFlags,
    #[command(flatten)]
    model: ModelFlag,
    /// Take the vocabulary from a tokenizer.json, and not from a model
    #[arg(long, value_name = "FILE", conflicts_with = "model")]
    tokenizer: Option<PathBuf>,
    /// The start of a completion: show what may follow it, or where the mask rejects it
    #[arg(
        long,
        value_name = "TEXT",
        default_value = "",
        hide_default_value = true,
        allow_hyphen_values = true
    )]
    prefix: String,
    /// The input text, for a schema with x-verbatim
    #[arg(long, allow_hyphen_values = true)]
    text: Option<String>,
    /// The maximum number of allowed tokens to list
    #[arg(long, value_name = "N", default_value_t = 20)]
    tokens: usize,
    #[command(flatten)]
    mask: MaskFlags,
}

pub fn run(args: Args) -> Result<Status> {
    let start_time = Instant::now();
    // A schema that the validator refuses cannot run, even if its mask compiles.
    let contract = args.schema.load_contract()?;
    let (schema, load_time) = (contract.schema(), start_time.elapsed());
    let vocabulary = match &args.tokenizer {
        Some(path) => load_tokenizer_vocabulary(path)?,
        None => load_vocabulary(&args.model.resolve()?)?,
    };
    let start_time = Instant::now();
    let options = args.mask.values.get_mask_options();
    let constraint = match contract.get_grammar() {
        Some(grammar) => Constraint::from_grammar(grammar.clone(), &vocabulary, options),
        None => Constraint::new(schema.clone(), &vocabulary, options),
    };
    let constraint = constraint.with_context(|| args.schema.get_name())?;
    let compile_time = load_time + start_time.elapsed();
    let lacks_text = constraint.needs_text() && args.text.is_none();
    ensure!(
        !lacks_text || args.prefix.is_empty(),
        "the schema has x-verbatim, so --prefix needs the input text: pass --text"
    );

    let out = &mut io::stdout().lock();
    let size = vocabulary.size();
    writeln!(out, "Compiled in {compile_time:.2?}, for {size} tokens.")?;
    write_keywords(out, schema, &constraint)?;
    if lacks_text {
        return Ok(Status::Accepted);
    }
    let (prefix, text) = (args.prefix.as_bytes(), args.text.as_deref());
    let mut matcher = constraint.matcher_for(text.unwrap_or_default())?;
    if let Some(dead_end) = constraint.diagnose(prefix, text) {
        write_dead_end(out, &args.prefix, &dead_end, &constraint)?;
        return Ok(Status::Rejected);
    }
    matcher.advance_bytes(prefix)?;
    write_continuations(out, &mut matcher, &vocabulary, args.tokens)?;
    Ok(Status::Accepted)
}

/// The file does not identify the end token, so the first control token substitutes for it.
fn load_tokenizer_vocabulary(path: &Path) -> Result<Vocabulary> {
    let first = Vocabulary::from_tokenizer_file(path, &[0])?;
    let is_control = |token: &u32| first.token_bytes(*token).is_empty();
    let end = (1..first.size() as u32).find(is_control);
    Ok(Vocabulary::from_tokenizer_file(path, &[end.unwrap_or(0)])?)
}

fn describe_syntax(constraint: &Constraint) -> &'static str {
    match constraint
        .get_grammar()
        .map(|grammar| grammar.get_definition())
    {
        None => "JSON's syntax",
        Some(Definition::Regex(_)) => "the regex",
        Some(Definition::Choices(_)) => "the choices",
        Some(Definition::Text(..)) => "the grammar",
    }
}

fn write_keywords(
    out: &mut impl Write,
    schema: &Arc<Schema>,
    constraint: &Constraint,
) -> Result<()> {
    let mut counts = BTreeMap::<&str, usize>::new();
    for keyword in schema.nodes().flat_map(|node| schema.keywords(node)) {
        *counts.entry(keyword.name()).or_default() += 1;
    }
    let mut unenforced = constraint.unenforced().to_vec();
    unenforced.extend(list_unmasked_verbatim(schema));
    for entry in &unenforced {
        (counts.entry(entry.keyword)).and_modify(|count| *count = count.saturating_sub(1));
    }
    // The schema `false` is part of the keyword that holds it.
    counts
        .retain(|&name, count| *count > 0 && name != "false" && constraint.get_grammar().is_none());
    writeln!(
        out,
        "\nThe mask enforces:\n  {}",
        describe_syntax(constraint)
    )?;
    for (name, count) in counts {
        match count {
            1 => writeln!(out, "  {name}")?,
            _ => writeln!(out, "  {name}, in {count} places")?,
        }
    }
    writeln!(out, "\nLeft to the validator:")?;
    if unenforced.is_empty() {
        writeln!(out, "  nothing")?;
    }
    for entry in &unenforced {
        writeln!(
            out,
            "  {} at {}: {}",
            entry.keyword, entry.pointer, entry.reason
        )?;
    }
    Ok(())
}

/// Each `x-verbatim` that applies to a number, a date or a time.
fn list_unmasked_verbatim(schema: &Schema) -> impl Iterator<Item = Unenforced> {
    let is_unmasked = |&node: &NodeId| {
        (schema.keywords(node).iter()).any(|it| matches!(it, Keyword::Verbatim)) && {
            let outline = Outline::possible(schema, &[node]);
            outline.named_types().intersects(Types::NUMBER)
                || !outline.list_temporal_formats().is_empty()
        }
    };
    schema.nodes().filter(is_unmasked).map(|node| Unenforced {
        keyword: "x-verbatim",
        pointer: format!("{}/x-verbatim", schema.pointer(node)),
        reason: "the text may spell a number, a date or a time in any way".into(),
    })
}

fn write_dead_end(
    out: &mut impl Write,
    prefix: &str,
    dead_end: &DeadEnd,
    constraint: &Constraint,
) -> Result<()> {
    let DeadEnd { offset, keyword } = dead_end;
    let cause = match keyword {
        Some((name, pointer)) => format!("{name} at {pointer}"),
        None if constraint.get_grammar().is_some() => describe_syntax(constraint).to_owned(),
        None => "JSON's syntax, --whitespace, --key-order or --extra-keys".to_owned(),
    };
    let (allowed, rest) = prefix.split_at(prefix.floor_char_boundary(*offset));
    let refused: String = rest.chars().take(1).collect();
    writeln!(
        out,
        "\nThe prefix is rejected at byte {offset}, counting from 0:"
    )?;
    writeln!(out, "  allowed  {}", format_bytes(allowed.as_bytes()))?;
    writeln!(out, "  refused  {}", format_bytes(refused.as_bytes()))?;
    Ok(writeln!(out, "  by       {cause}")?)
}

fn write_continuations(
    out: &mut impl Write,
    matcher: &mut Matcher,
    vocabulary: &Vocabulary,
    max_count: usize,
) -> Result<()> {
    match matcher.bytes() {
        [] => writeln!(out, "\nAt the start:")?,
        _ => writeln!(out, "\nAfter the prefix:")?,
    }
    let complete = if matcher.is_complete() { "yes" } else { "no" };
    writeln!(out, "  complete  {complete}")?;
    writeln!(out, "  forced    {}", format_bytes(&matcher.forced_bytes()))?;
    let mut tokens: Vec<u32> = matcher.mask()?.tokens().collect();
    tokens.sort_unstable();
    writeln!(
        out,
        "  allowed   {} of {} tokens",
        tokens.len(),
        vocabulary.size()
    )?;
    for &token in tokens.iter().take(max_count) {
        match vocabulary.token_bytes(token) {
            _ if vocabulary.end_tokens().contains(&token) => writeln!(out, "    (the end)")?,
            bytes => writeln!(out, "  {token:8}  {}", format_bytes(bytes))?,
        }
    }
    if tokens.len() > max_count {
        writeln!(
            out,
            "    and {} more; --tokens lists them",
            tokens.len() - max_count
        )?;
    }
    Ok(())
}

/// Between backticks, with `\xNN` for a byte that is part of a character.
fn format_bytes(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            if character.is_control() {
                text.extend(character.escape_default());
            } else {
                text.push(character);
            }
        }
        text += &chunk.invalid().escape_ascii().to_string();
    }
    if text.is_empty() {
        "nothing".to_owned()
    } else {
        format!("`{text}`")
    }
}
