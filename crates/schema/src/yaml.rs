//! Converts a YAML 1.2 document to JSON text, keeping the order of keys and every digit.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, Tag};

use crate::limits::MAX_BYTES;

/// Sequences and mappings inside one another. Writing the JSON recurses.
const MAX_NESTING: usize = 200;

/// Aliases share their node, so memory is bounded before they are expanded.
enum Node {
    /// The scalar as a key, and as JSON.
    Scalar {
        text: String,
        json: String,
    },
    Sequence(Vec<Rc<Node>>),
    Mapping(Vec<(String, Rc<Node>)>),
}

/// A sequence or a mapping whose end has not been read.
struct OpenCollection {
    anchor: usize,
    start: Marker,
    /// In a mapping, keys and values alternate.
    children: Vec<(Rc<Node>, Marker)>,
}

pub(crate) fn convert_to_json(yaml: &str) -> Result<String, String> {
    let (mut stack, mut root) = (Vec::<OpenCollection>::new(), None);
    let mut anchors: HashMap<usize, Rc<Node>> = HashMap::default();
    let mut expanded_bytes = 0;
    for event in Parser::new_from_str(yaml) {
        let (event, span) = event.map_err(|it| format_error(*it.marker(), it.info()))?;
        let (node, anchor, start) = match event {
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                stack.push(OpenCollection {
                    anchor,
                    start: span.start,
                    children: Vec::new(),
                });
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let open = stack.pop().expect("the parser balances its events");
                let node = match event {
                    Event::MappingEnd => create_mapping(&open.children, &mut expanded_bytes)?,
                    _ => Node::Sequence(open.children.into_iter().map(|it| it.0).collect()),
                };
                (Rc::new(node), open.anchor, open.start)
            }
            Event::Scalar(text, style, anchor, tag) => {
                let json = convert_scalar(&text, style, tag.as_deref());
                let text = text.into_owned();
                (Rc::new(Node::Scalar { text, json }), anchor, span.start)
            }
            Event::Alias(anchor) => {
                let message = "the alias is inside its own anchor; use $ref for recursion";
                let node = anchors.get(&anchor).cloned();
                let node = node.ok_or_else(|| format_error(span.start, message))?;
                (node, 0, span.start)
            }
            _ => continue,
        };
        if anchor != 0 {
            // Writing checks the depth, which aliases could otherwise increase without a bound.
            if !matches!(*node, Node::Scalar { .. }) {
                expanded_bytes += write_document(&node)?.len();
                check_expanded_size(expanded_bytes, start)?;
            }
            anchors.insert(anchor, node.clone());
        }
        if stack.len() > MAX_NESTING {
            return Err(format_error(start, &describe_nesting_limit()));
        }
        match stack.last_mut() {
            Some(parent) => parent.children.push((node, start)),
            None if matches!(&*node, Node::Scalar { text, .. } if text.is_empty()) => {}
            None if root.is_some() => {
                return Err(format_error(
                    start,
                    "a second document; a schema is only one",
                ));
            }
            None => root = Some(node),
        }
    }
    write_document(&*root.ok_or("the file has no YAML document")?)
}

fn format_error(marker: Marker, message: &str) -> String {
    format!(
        "line {}, column {}: {message}",
        marker.line(),
        marker.col() + 1
    )
}

fn describe_nesting_limit() -> String {
    format!("the YAML nests deeper than the limit of {MAX_NESTING} levels")
}

fn describe_size_limit() -> String {
    let limit = MAX_BYTES >> 20;
    format!("with its aliases expanded, the YAML is larger than the limit of {limit} MiB")
}

fn check_expanded_size(expanded_bytes: usize, marker: Marker) -> Result<(), String> {
    match expanded_bytes > MAX_BYTES {
        true => Err(format_error(marker, &describe_size_limit())),
        false => Ok(()),
    }
}

/// A plain scalar is a number only if it is written in decimal, so `007` and `0x1F` stay strings.
fn convert_scalar(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> String {
    let is_string = match tag {
        Some(tag) if tag.is_yaml_core_schema() => tag.suffix == "str",
        _ => style != ScalarStyle::Plain,
    };
    let literal = match text {
        _ if is_string => None,
        "" | "~" | "null" | "Null" | "NULL" => Some("null".to_owned()),
        "true" | "True" | "TRUE" | "false" | "False" | "FALSE" => Some(text.to_lowercase()),
        _ => {
            let sign = if text.starts_with('-') { "-" } else { "" };
            let digits = &text[sign.len()..];
            let zero = if digits.starts_with('.') { "0" } else { "" };
            Some(format!("{sign}{zero}{digits}"))
                .filter(|it| it.parse::<serde_json::Number>().is_ok())
        }
    };
    literal.unwrap_or_else(|| serde_json::Value::from(text).to_string())
}

/// Expands each merge key, `<<`. Adds the size of the merged keys to `expanded_bytes`.
fn create_mapping(
    children: &[(Rc<Node>, Marker)],
    expanded_bytes: &mut usize,
) -> Result<Node, String> {
    let (mut keys, mut entries) = (HashSet::default(), Vec::new());
    for [(key, marker), (value, _)] in children.as_chunks().0 {
        let Node::Scalar { text, .. } = &**key else {
            return Err(format_error(*marker, "a key must be a string"));
        };
        if !keys.insert(text) {
            return Err(format_error(
                *marker,
                &format!("the key {text:?} occurs twice"),
            ));
        }
        entries.push((text, value, *marker));
    }
    let mut members = Vec::new();
    for (key, value, marker) in entries {
        let sources = match &**value {
            _ if key != "<<" => {
                members.push((key.clone(), value.clone()));
                continue;
            }
            Node::Sequence(sources) => &sources[..],
            _ => std::slice::from_ref(value),
        };
        for source in sources {
            let Node::Mapping(merged) = &**source else {
                return Err(format_error(
                    marker,
                    "<< takes a mapping or a list of mappings",
                ));
            };
            *expanded_bytes += merged.iter().map(|(key, _)| key.len() + 4).sum::<usize>();
            check_expanded_size(*expanded_bytes, marker)?;
            members.extend(merged.iter().filter(|(key, _)| keys.insert(key)).cloned());
        }
    }
    Ok(Node::Mapping(members))
}

fn write_document(root: &Node) -> Result<String, String> {
    let mut json = String::new();
    write_node(root, 0, &mut json).map(|()| json)
}

fn write_node(node: &Node, depth: usize, out: &mut String) -> Result<(), String> {
    if depth > MAX_NESTING {
        return Err(describe_nesting_limit());
    }
    if out.len() > MAX_BYTES {
        return Err(describe_size_limit());
    }
    match node {
        Node::Scalar { json, .. } => out.push_str(json),
        Node::Sequence(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                out.extend((index > 0).then_some(','));
                write_node(item, depth + 1, out)?;
            }
            out.push(']');
        }
        Node::Mapping(members) => {
            out.push('{');
            for (index, (key, value)) in members.iter().enumerate() {
                out.extend((index > 0).then_some(','));
                out.push_str(&format!("{}:", serde_json::Value::from(&**key)));
                write_node(value, depth + 1, out)?;
            }
            out.push('}');
        }
    }
    Ok(())
}
