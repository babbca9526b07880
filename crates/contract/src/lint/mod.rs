//! Finds schema constructs that reduce extraction accuracy or have no effect.

mod design;
mod finding;
mod keywords;
mod names;
mod near_miss;
mod sample;

use maskwright_schema::pointer::Key;
use maskwright_schema::{Keyword, NodeId, Schema};
use rustc_hash::FxHashSet;

pub use finding::{Check, Finding, Severity, UnknownCheck};

use crate::ContractError;

/// The schema's findings, the most severe first. `unsatisfiable` lists the subschemas that no value
/// can meet, as the mask's compiler finds them.
pub fn lint(schema: &Schema, unsatisfiable: &[NodeId]) -> Vec<Finding> {
    let mut findings = find_unsatisfiable_origins(schema, unsatisfiable);
    findings.extend(find_authoring_errors(schema));
    keywords::check(schema, &mut findings);
    design::check(schema, &mut findings);
    // A subschema that is referred to from several locations is reported once.
    let mut seen = FxHashSet::default();
    findings.retain(|finding| seen.insert((finding.check, finding.pointer.clone())));
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    findings
}

/// Rejects a sample in place of a schema, and a near miss of a keyword. JSON Schema ignores both,
/// so such a schema accepts values that its author meant to exclude.
pub fn check_authoring(schema: &Schema) -> Result<(), ContractError> {
    match find_authoring_errors(schema).next() {
        Some(finding) => Err(ContractError::new(
            finding.pointer,
            format!("{}; {}", finding.message, finding.fix),
        )),
        None => Ok(()),
    }
}

fn find_authoring_errors(schema: &Schema) -> impl Iterator<Item = Finding> {
    keywords::list_written_nodes(schema).flat_map(move |node| {
        let sample = sample::is_sample(schema, node).then(|| {
            Finding::new(
                Check::SampleAsSchema,
                schema.pointer(node),
                "this is a sample of the output, not a JSON Schema, so its fields are ignored",
                sample::suggest_schema(schema, node),
            )
        });
        let members = schema.members(schema.source(node)).iter();
        let near_misses = members.filter_map(move |&(key, value)| {
            let key = schema.text(key);
            let keyword = near_miss::find_intended_keyword(schema, node, key, value)?;
            Some(Finding::new(
                Check::MisspeltKeyword,
                format!("{}{}", schema.pointer(node), Key(key)),
                format!("{key:?} is not a keyword"),
                format!("write {keyword:?}, or prefix the key with \"_\" if it is an annotation"),
            ))
        });
        sample.into_iter().chain(near_misses)
    })
}

/// Reports where a contradiction starts, and not each subschema that contains it.
fn find_unsatisfiable_origins(schema: &Schema, unsatisfiable: &[NodeId]) -> Vec<Finding> {
    let is_intentional = |node: NodeId| match schema.keywords(node) {
        [Keyword::Never] => true,
        [Keyword::Not(inner)] => schema.keywords(*inner).is_empty(),
        _ => false,
    };
    let unsatisfiable_nodes: FxHashSet<NodeId> = unsatisfiable
        .iter()
        .copied()
        .filter(|&node| node == schema.root() || !is_intentional(node))
        .collect();
    let is_origin = |node: &NodeId| {
        let mut inherits = false;
        for keyword in schema.keywords(*node) {
            keyword.for_each_child(|child| inherits |= unsatisfiable_nodes.contains(&child));
        }
        !inherits
    };
    let in_order = || {
        schema
            .nodes()
            .filter(|node| unsatisfiable_nodes.contains(node))
    };
    let mut origins: Vec<NodeId> = in_order().filter(is_origin).collect();
    // An infinite recursion has no origin: each of its subschemas contains the next.
    if origins.is_empty() {
        origins.extend(in_order().next());
    }
    let finding = |node| {
        let fix = "remove it, or mend the keywords that contradict each other";
        Finding::new(
            Check::Unsatisfiable,
            schema.pointer(node),
            "no value can meet this schema",
            fix,
        )
    };
    origins.into_iter().map(finding).collect()
}
