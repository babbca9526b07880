//! Random grammars, with a definition of their language that needs no parser.

use std::collections::BTreeSet;

use fastrand::Rng;
use maskwright_core::grammar::Syntax;

const RULE_COUNT: usize = 3;

const LITERALS: [&str; 14] = [
    "a", "b", "ab", "aa", "1", " ", ",", "\"", "[", "]", "é", "\n", "", "a b",
];

/// Each class in the syntax that GBNF and regexes share, with its predicate.
type Class = (&'static str, fn(char) -> bool);
const CLASSES: [Class; 8] = [
    ("[a-z]", |c| c.is_ascii_lowercase()),
    ("[a-zA-Z0-9]", |c| c.is_ascii_alphanumeric()),
    ("[0-9]", |c| c.is_ascii_digit()),
    ("[ab]", |c| "ab".contains(c)),
    (r"[ \n]", |c| " \n".contains(c)),
    (r#"[^"]"#, |c| c != '"'),
    (r"[^,\n上]", |c| !",\n上".contains(c)),
    ("[a-zà-ÿ]", |c| matches!(c, 'a'..='z' | 'à'..='ÿ')),
];

const BOUNDS: [(usize, Option<usize>); 8] = [
    (0, None),
    (1, None),
    (1, None),
    (0, Some(1)),
    (2, Some(2)),
    (1, Some(5)),
    (2, None),
    (0, Some(90)),
];

enum Node {
    Literal(&'static str),
    Class(Class),
    /// A repeated class, which is one terminal in Lark.
    Run(Class, (usize, Option<usize>)),
    Reference(usize),
    Sequence(Vec<Node>),
    Alternatives(Vec<Node>),
    Repeat(Box<Node>, (usize, Option<usize>)),
}

pub struct RandomGrammar(Vec<Node>);

fn generate_node(random: &mut Rng, depth: u32) -> Node {
    let generate_parts = |random: &mut Rng| {
        (0..random.u8(2..4))
            .map(|_| generate_node(random, depth - 1))
            .collect()
    };
    match random.u8(..if depth == 0 { 8 } else { 20 }) {
        0..3 => Node::Literal(random.choice(LITERALS).unwrap()),
        3 => Node::Class(random.choice(CLASSES).unwrap()),
        4..6 => Node::Run(
            random.choice(CLASSES).unwrap(),
            random.choice(BOUNDS).unwrap(),
        ),
        6..8 => Node::Reference(random.usize(..RULE_COUNT)),
        8..14 => Node::Sequence(generate_parts(random)),
        14..18 => Node::Alternatives(generate_parts(random)),
        _ => Node::Repeat(
            generate_node(random, depth - 1).into(),
            random.choice(&BOUNDS[..7]).copied().unwrap(),
        ),
    }
}

fn format_bounds((min, max): (usize, Option<usize>)) -> String {
    format!(
        "{{{min},{}}}",
        max.map(|max| max.to_string()).unwrap_or_default()
    )
}

fn format_node(node: &Node, syntax: Syntax) -> String {
    let join = |parts: &[Node], separator| {
        let parts: Vec<String> = parts.iter().map(|part| format_node(part, syntax)).collect();
        format!("({})", parts.join(separator))
    };
    let delimiter = if syntax == Syntax::Lark { "/" } else { "" };
    match node {
        Node::Literal(text) => format!("{text:?}"),
        Node::Class(class) => format!("{delimiter}{}{delimiter}", class.0),
        Node::Run(class, bounds) => format!(
            "{delimiter}{}{}{delimiter}",
            class.0,
            format_bounds(*bounds)
        ),
        Node::Reference(rule) => format!("r{rule}"),
        Node::Sequence(parts) => join(parts, " "),
        Node::Alternatives(parts) => join(parts, " | "),
        Node::Repeat(inner, bounds) => {
            format!("({}){}", format_node(inner, syntax), format_bounds(*bounds))
        }
    }
}

/// For each rule and each start offset, the offsets at which the rule can end.
type Spans = Vec<Vec<BTreeSet<usize>>>;

fn find_ends(
    node: &Node,
    text: &[char],
    spans: &Spans,
    starts: &BTreeSet<usize>,
) -> BTreeSet<usize> {
    let repeat = |inner: &Node, (min, max): (usize, Option<usize>)| {
        let (mut ends, mut level) = (BTreeSet::new(), starts.clone());
        for count in 0..=max.unwrap_or(usize::MAX).min(min + text.len()) {
            ends.extend(level.iter().filter(|_| count >= min));
            level = find_ends(inner, text, spans, &level);
        }
        ends
    };
    let offsets = starts.iter().copied();
    match node {
        Node::Literal(literal) => {
            let literal: Vec<char> = literal.chars().collect();
            offsets
                .filter(|&it| text[it..].starts_with(&literal))
                .map(|it| it + literal.len())
                .collect()
        }
        Node::Class(class) => offsets
            .filter(|&it| text.get(it).copied().is_some_and(class.1))
            .map(|it| it + 1)
            .collect(),
        Node::Run(class, bounds) => repeat(&Node::Class(*class), *bounds),
        Node::Repeat(inner, bounds) => repeat(inner, *bounds),
        Node::Reference(rule) => offsets
            .flat_map(|start| spans[*rule][start].clone())
            .collect(),
        Node::Sequence(parts) => (parts.iter()).fold(starts.clone(), |starts, part| {
            find_ends(part, text, spans, &starts)
        }),
        Node::Alternatives(parts) => parts
            .iter()
            .flat_map(|part| find_ends(part, text, spans, starts))
            .collect(),
    }
}

impl RandomGrammar {
    pub fn new(random: &mut Rng) -> RandomGrammar {
        let generate_rule =
            |_| Node::Alternatives(vec![generate_node(random, 2), generate_node(random, 1)]);
        RandomGrammar((0..RULE_COUNT).map(generate_rule).collect())
    }

    pub fn format(&self, syntax: Syntax) -> String {
        let (start, operator) = match syntax {
            Syntax::Gbnf => ("root", " ::="),
            Syntax::Lark => ("start", ":"),
        };
        let rules = self.0.iter().enumerate();
        rules.fold(format!("{start}{operator} r0\n"), |text, (index, body)| {
            text + &format!("r{index}{operator} {}\n", format_node(body, syntax))
        })
    }

    /// Whether `text` derives from the first rule, by the least fixed point of the rules' spans.
    pub fn derives(&self, text: &str) -> bool {
        let text: Vec<char> = text.chars().collect();
        let mut spans: Spans = vec![vec![BTreeSet::new(); text.len() + 1]; RULE_COUNT];
        loop {
            let list_ends = |body| {
                (0..=text.len())
                    .map(|start| find_ends(body, &text, &spans, &[start].into()))
                    .collect()
            };
            let next: Spans = self.0.iter().map(list_ends).collect();
            if next == spans {
                return spans[0][0].contains(&text.len());
            }
            spans = next;
        }
    }
}
