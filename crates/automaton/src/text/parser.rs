//! An Earley parser whose rows are interned.
//!
//! An item names the *row* in which its rule started, and not an offset in the text. A row is then a
//! complete parser state, equal rows have one id, and the successor of a row for a set of terminals
//! is computed once. The items of a list or of a repeated statement revisit the same rows.
//!
//! A row stores only its *kernel*: the items that started earlier and are not finished. The items
//! that they predict depend only on the symbols that they expect, and are shared between rows.

use smallvec::SmallVec;

use super::byte_set::ByteSet;
use super::lexer::{IGNORED, Lexer, LexerState, MatchSet};
use super::symbols::{END, Symbol, Symbols, TerminalKind};
use crate::support::{Map, Set, Table};

pub(super) type Row = u32;

/// Where an item continues when it is finished: at the items of `row` that expect `rule`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Origin {
    row: Row,
    rule: Symbol,
}

/// The origin of the start symbol.
const ROOT: Origin = Origin {
    row: u32::MAX,
    rule: END,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Item {
    /// The symbol at `position`.
    expected: Symbol,
    position: u32,
    origin: Origin,
}

/// An item that starts in the row that predicts it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct PredictedItem {
    expected: Symbol,
    position: u32,
    rule: Symbol,
}

/// What the symbols that a kernel expects imply.
pub(super) struct Prediction {
    /// Sorted.
    items: Vec<PredictedItem>,
    /// The lexer's state before the next lexeme.
    pub start_state: LexerState,
    /// The JSON terminals that may come next, and their first bytes.
    pub json_terminals: Vec<Symbol>,
    pub json_first: ByteSet,
}

#[derive(Default, PartialEq, Eq, Hash)]
struct Kernel {
    /// Sorted.
    items: Vec<Item>,
    /// Whether the start symbol is finished.
    is_accepting: bool,
}

#[derive(Default)]
pub(super) struct Parser {
    /// Each row's kernel, and the index of its prediction.
    rows: Table<Kernel, usize>,
    /// The key is the expected symbols, and whether ignored text may come next.
    predictions: Table<(SmallVec<[Symbol; 8]>, bool), Prediction>,
    successors: Map<(Row, MatchSet), Row>,
    merged_rows: Map<(Row, Row), Row>,
    /// Scratch space of `compute_successor`.
    finished: Set<Origin>,
    item_count: usize,
}

impl Parser {
    pub const START: Row = 0;

    pub fn new(lexer: &mut Lexer) -> Parser {
        let (mut parser, mut kernel) = (Parser::default(), Kernel::default());
        kernel.is_accepting = add_items(&lexer.symbols, &mut kernel.items, 0, ROOT);
        let allows_ignored = lexer.symbols.allows_leading_ignored;
        parser.intern_row(lexer, kernel, allows_ignored);
        parser
    }

    pub fn count_bytes(&self) -> usize {
        self.item_count * size_of::<Item>()
            + self.rows.len() * 64
            + self.predictions.len() * 192
            + (self.successors.len() + self.merged_rows.len()) * 16
    }

    #[inline]
    pub fn get_prediction(&self, row: Row) -> &Prediction {
        &self.predictions[self.rows[row as usize]]
    }

    fn get_kernel(&self, row: Row) -> &Kernel {
        self.rows
            .get_index(row as usize)
            .expect("a row is an index")
            .0
    }

    pub fn is_accepting(&self, row: Row) -> bool {
        self.get_kernel(row).is_accepting
    }

    /// The row after a lexeme that matches `matched`, terminals that `row` expects.
    #[inline]
    pub fn advance(&mut self, lexer: &mut Lexer, row: Row, matched: MatchSet) -> Row {
        if matched == IGNORED {
            return row;
        }
        if let Some(&known) = self.successors.get(&(row, matched)) {
            return known;
        }
        let successor = self.compute_successor(lexer, row, matched);
        self.successors.insert((row, matched), successor);
        successor
    }

    /// A row with the items of both. Merging the rows at one offset keeps their number bounded.
    pub fn merge(&mut self, lexer: &mut Lexer, left: Row, right: Row) -> Row {
        if left == right {
            return left;
        }
        if let Some(&known) = self.merged_rows.get(&(left, right)) {
            return known;
        }
        let kernels = [left, right].map(|row| self.get_kernel(row));
        let kernel = Kernel {
            items: [&kernels[0].items[..], &kernels[1].items].concat(),
            is_accepting: kernels[0].is_accepting || kernels[1].is_accepting,
        };
        let merged = self.intern_row(lexer, kernel, true);
        self.merged_rows.insert((left, right), merged);
        merged
    }

    /// The items of `row` that expect `symbol`: those of its kernel, and the predicted ones.
    fn find_expecting(&self, row: Row, symbol: Symbol) -> (&[Item], &[PredictedItem]) {
        (
            find_range(&self.get_kernel(row).items, |item| item.expected, symbol),
            find_range(
                &self.get_prediction(row).items,
                |item| item.expected,
                symbol,
            ),
        )
    }

    fn compute_successor(&mut self, lexer: &mut Lexer, row: Row, matched: MatchSet) -> Row {
        let terminals = lexer.get_match_set(matched).iter();
        let mut pending: SmallVec<[(Row, Symbol); 8]> = terminals.map(|&it| (row, it)).collect();
        let (mut kernel, mut finished) = (Kernel::default(), std::mem::take(&mut self.finished));
        let symbols = &lexer.symbols;
        while let Some((row, symbol)) = pending.pop() {
            let (items, predicted) = self.find_expecting(row, symbol);
            let predicted = predicted.iter().map(|item| {
                let origin = Origin {
                    row,
                    rule: item.rule,
                };
                match symbols.positions[item.position as usize + 1] {
                    END => (item.position, origin),
                    _ => (item.position, self.skip_tail_calls(symbols, origin)),
                }
            });
            let (item_count, mut step_count) = (kernel.items.len(), 8);
            for (position, origin) in
                (items.iter().map(|it| (it.position, it.origin))).chain(predicted)
            {
                step_count += 1;
                if !add_items(symbols, &mut kernel.items, position + 1, origin) {
                    continue;
                } else if origin == ROOT {
                    kernel.is_accepting = true;
                } else if finished.insert(origin) {
                    pending.push((origin.row, origin.rule));
                }
            }
            if !lexer
                .patterns
                .spend(step_count + 4 * (kernel.items.len() - item_count))
            {
                break;
            }
        }
        finished.clear();
        self.finished = finished;
        self.intern_row(lexer, kernel, true)
    }

    /// While finishing `origin` would only finish one more item, replaces it by that item's origin.
    /// Right recursion then revisits the same rows, as left recursion does.
    fn skip_tail_calls(&self, symbols: &Symbols, mut origin: Origin) -> Origin {
        let is_last = |position: u32| symbols.positions[position as usize + 1] == END;
        loop {
            match self.find_expecting(origin.row, origin.rule) {
                ([only], []) if is_last(only.position) => return only.origin,
                ([], [only]) if is_last(only.position) => origin.rule = only.rule,
                _ => return origin,
            }
        }
    }

    fn intern_row(&mut self, lexer: &mut Lexer, mut kernel: Kernel, allows_ignored: bool) -> Row {
        kernel.items.sort_unstable();
        kernel.items.dedup();
        if let Some(known) = self.rows.get_index_of(&kernel) {
            return known as Row;
        }
        kernel.items.shrink_to_fit();
        let mut expected: SmallVec<_> = kernel.items.iter().map(|item| item.expected).collect();
        expected.dedup();
        let entry = self.predictions.entry((expected, allows_ignored));
        let prediction_index = entry.index();
        entry.or_insert_with_key(|(expected, _)| {
            let prediction = predict(lexer, expected, allows_ignored);
            self.item_count += prediction.items.len() + expected.len();
            prediction
        });
        self.item_count += kernel.items.len();
        self.rows.insert_full(kernel, prediction_index).0 as Row
    }
}

/// Appends the items at `position` and after the nullable symbols there. Returns whether they reach
/// the end of the production.
#[inline]
fn add_items(symbols: &Symbols, items: &mut Vec<Item>, position: u32, origin: Origin) -> bool {
    for (position, expected) in symbols.iter_reachable(position) {
        if expected == END {
            return true;
        }
        items.push(Item {
            expected,
            position,
            origin,
        });
    }
    false
}

/// The elements of the sorted `items` whose key is `symbol`.
fn find_range<T>(items: &[T], get_key: impl Fn(&T) -> Symbol, symbol: Symbol) -> &[T] {
    let rest = &items[items.partition_point(|item| get_key(item) < symbol)..];
    &rest[..rest
        .iter()
        .take_while(|item| get_key(item) == symbol)
        .count()]
}

fn predict(lexer: &mut Lexer, expected: &[Symbol], allows_ignored: bool) -> Prediction {
    let symbols = &lexer.symbols;
    let mut is_visited = vec![false; symbols.count_symbols()];
    let (mut items, mut terminals, mut pending) = (Vec::new(), Vec::new(), expected.to_vec());
    while let Some(rule) = pending.pop() {
        if std::mem::replace(&mut is_visited[rule as usize], true) {
            continue;
        }
        terminals.extend(symbols.is_terminal(rule).then_some(rule));
        for &start in symbols.get_production_starts(rule) {
            for (position, expected) in symbols.iter_reachable(start).filter(|it| it.1 != END) {
                items.push(PredictedItem {
                    expected,
                    position,
                    rule,
                });
                pending.push(expected);
            }
        }
    }
    items.sort_unstable();
    if allows_ignored && !terminals.is_empty() {
        terminals.extend(&symbols.ignored);
    }
    terminals.sort_unstable();
    terminals.dedup();
    let is_json =
        |&symbol: &Symbol| matches!(symbols.get_terminal(symbol).kind, TerminalKind::Json(_));
    let json_terminals: Vec<Symbol> = terminals.iter().copied().filter(is_json).collect();
    let json_first = (json_terminals.iter()).fold(ByteSet::EMPTY, |set, &symbol| {
        set | symbols.get_terminal(symbol).first
    });
    lexer
        .patterns
        .spend(4 * items.len() + is_visited.len() / 64);
    Prediction {
        items,
        start_state: lexer.build_start_state(terminals.into_iter()),
        json_terminals,
        json_first,
    }
}
