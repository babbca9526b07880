//! Lowers a syntax tree to productions: groups and repeats become rules of their own.

use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange, HirKind};

use crate::error::{GrammarError, Location, Result};
use crate::expression::{Definitions, Expression};
use crate::limits::MAX_SYMBOLS;
use crate::pattern::{Pattern, has_only_bytes, is_satisfiable, matches_byte};
use crate::rules::{Production, Rules, Symbol, Terminal};

/// Checks that every name is defined, and returns the index of the rule `name`.
pub(crate) fn find_start_rule(
    text: &str,
    definitions: &Definitions<'_>,
    name: &str,
) -> Result<usize> {
    if let Some(entry) = definitions.find_undefined() {
        let message = format!("the rule `{}` is not defined", entry.name);
        return Err(GrammarError::at(text, entry.offset, message));
    }
    definitions.find_index(name).ok_or_else(|| {
        GrammarError::new(format!(
            "the grammar has no rule `{name}`, where an output starts"
        ))
    })
}

pub(crate) struct Lowering<'a> {
    text: &'a str,
    definitions: Definitions<'a>,
    /// The symbol of each definition that has been referred to.
    symbols: Vec<Option<Symbol>>,
    /// The definitions that have a rule but no productions yet, each with that rule and its body.
    pending: Vec<(usize, u32, Expression)>,
    /// The definition being lowered.
    current: usize,
    symbol_count: usize,
    rules: Rules,
}

impl<'a> Lowering<'a> {
    pub fn new(text: &'a str, definitions: Definitions<'a>) -> Lowering<'a> {
        Lowering {
            text,
            symbols: vec![None; definitions.entries.len()],
            definitions,
            pending: Vec::new(),
            current: 0,
            symbol_count: 0,
            rules: Rules {
                terminals: Vec::new(),
                ..Rules::from_terminal(Terminal::Regex(String::new()))
            },
        }
    }

    /// Adds the ignored terminals. One terminal for runs of separators replaces those that match
    /// only separators.
    pub fn add_ignored(&mut self, mut patterns: Vec<Pattern>, allows_leading_ignored: bool) {
        let is_separator = |&byte: &u8| patterns.iter().any(|it| matches_byte(&it.hir, byte));
        let separators: Vec<u8> = b"\t\n\x0B\x0C\r "
            .iter()
            .copied()
            .filter(is_separator)
            .collect();
        patterns.retain(|pattern| !has_only_bytes(&pattern.hir, &separators));
        if !separators.is_empty() {
            let to_range = |&byte: &u8| ClassUnicodeRange::new(byte.into(), byte.into());
            let class = ClassUnicode::new(separators.iter().map(to_range));
            patterns.push(Pattern::from_class(class).repeat(1, None));
        }
        for pattern in patterns {
            self.rules.ignored.push(self.rules.terminals.len() as u32);
            self.add_terminal(Terminal::Pattern(pattern.hir));
        }
        self.rules.separators = separators;
        self.rules.allows_leading_ignored = allows_leading_ignored;
    }

    /// Lowers the definitions that `start` reaches, and drops the productions that derive no text.
    pub fn lower_rules(mut self, start: usize) -> Result<Rules> {
        self.rules.start = self.resolve_reference(start);
        while let Some((index, rule, body)) = self.pending.pop() {
            self.current = index;
            self.add_alternatives(rule, body)?;
        }
        let is_productive_terminal: Vec<bool> = (self.rules.terminals.iter())
            .map(|terminal| !matches!(terminal, Terminal::Pattern(hir) if !is_satisfiable(hir)))
            .collect();
        let is_productive_rule =
            (self.rules).find_derivable_rules(|terminal| is_productive_terminal[terminal as usize]);
        let is_productive = |symbol: &Symbol| match *symbol {
            Symbol::Terminal(terminal) => is_productive_terminal[terminal as usize],
            Symbol::Rule(rule) => is_productive_rule[rule as usize],
        };
        if !is_productive(&self.rules.start) {
            return Err(self.create_error(
                start,
                "matches no text: each alternative recurses without end or has an empty class",
            ));
        }
        let productions = &mut self.rules.productions;
        productions.retain(|production| production.symbols.iter().all(is_productive));
        productions.sort_by_key(|production| production.rule);
        Ok(self.rules)
    }

    fn create_error(&self, index: usize, predicate: &str) -> GrammarError {
        let entry = &self.definitions.entries[index];
        let message = format!("the rule `{}` {predicate}", entry.name);
        GrammarError::at(self.text, entry.offset, message)
    }

    fn resolve_reference(&mut self, index: usize) -> Symbol {
        let symbol = match self.definitions.entries[index].body.take() {
            None => return self.symbols[index].expect("every name is defined"),
            Some(Expression::Pattern(pattern)) => self.add_terminal(Terminal::Pattern(pattern.hir)),
            Some(body) => {
                let rule = self.add_rule();
                self.pending.push((index, rule, body));
                Symbol::Rule(rule)
            }
        };
        *self.symbols[index].insert(symbol)
    }

    fn add_terminal(&mut self, terminal: Terminal) -> Symbol {
        self.rules.terminals.push(terminal);
        Symbol::Terminal(self.rules.terminals.len() as u32 - 1)
    }

    fn add_rule(&mut self) -> u32 {
        self.rules.rule_count += 1;
        self.rules.rule_count as u32 - 1
    }

    fn add_production(&mut self, rule: u32, symbols: Vec<Symbol>) {
        self.rules.productions.push(Production { rule, symbols });
    }

    fn reserve_symbols(&mut self, count: usize) -> Result<()> {
        self.symbol_count += count;
        if self.symbol_count > MAX_SYMBOLS {
            let predicate = format!(
                "expands the grammar beyond the limit of {MAX_SYMBOLS} symbols; \
                 lower its repeat counts"
            );
            return Err(self.create_error(self.current, &predicate));
        }
        Ok(())
    }

    fn add_alternatives(&mut self, rule: u32, expression: Expression) -> Result<()> {
        if let Expression::Alternatives(parts) = expression {
            return (parts.into_iter()).try_for_each(|part| self.add_alternatives(rule, part));
        }
        let mut symbols = Vec::new();
        self.append_symbols(expression, &mut symbols)?;
        self.add_production(rule, symbols);
        Ok(())
    }

    fn append_symbols(&mut self, expression: Expression, symbols: &mut Vec<Symbol>) -> Result<()> {
        match expression {
            Expression::Pattern(pattern) if matches!(pattern.hir.kind(), HirKind::Empty) => {}
            Expression::Sequence(parts) => {
                for part in parts {
                    self.append_symbols(part, symbols)?;
                }
            }
            Expression::Repeat { inner, min, max } => {
                let item = self.lower_to_symbol(*inner)?;
                self.append_repeat(item, min, max, symbols)?;
            }
            other => symbols.push(self.lower_to_symbol(other)?),
        }
        Ok(())
    }

    fn lower_to_symbol(&mut self, expression: Expression) -> Result<Symbol> {
        self.reserve_symbols(1)?;
        Ok(match expression {
            Expression::Pattern(pattern) => self.add_terminal(Terminal::Pattern(pattern.hir)),
            Expression::Json(schema, offset) => {
                let location = Location::from_offset(self.text, offset);
                self.add_terminal(Terminal::Json(schema, location))
            }
            Expression::Reference(index) => self.resolve_reference(index),
            other => {
                let rule = self.add_rule();
                self.add_alternatives(rule, other)?;
                Symbol::Rule(rule)
            }
        })
    }

    /// An unbounded repeat is left-recursive, so the parser's state is the same after each item.
    fn append_repeat(
        &mut self,
        item: Symbol,
        min: u32,
        max: Option<u32>,
        symbols: &mut Vec<Symbol>,
    ) -> Result<()> {
        let optional_count = max.map_or(1, |max| max - min);
        self.reserve_symbols(min as usize + 2 * optional_count as usize)?;
        symbols.extend(std::iter::repeat_n(item, min as usize));
        let mut tail = None;
        for _ in 0..optional_count {
            let rule = self.add_rule();
            self.add_production(rule, Vec::new());
            let repeated = match max {
                None => vec![Symbol::Rule(rule), item],
                Some(_) => [item].into_iter().chain(tail).collect(),
            };
            self.add_production(rule, repeated);
            tail = Some(Symbol::Rule(rule));
        }
        symbols.extend(tail);
        Ok(())
    }
}
