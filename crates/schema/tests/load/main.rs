//! Loads schemas through the public interface.

mod dialects;
mod field_lists;
mod files;
mod json;
mod keywords;
mod references;
mod yaml;

use maskwright_schema::{Config, Draft, Keyword, NodeId, Schema};

fn load(text: &str) -> Schema {
    Schema::parse(text, &Config::default()).unwrap_or_else(|error| panic!("{error}"))
}

fn load_as(draft: Draft, text: &str) -> Schema {
    Schema::parse(
        text,
        &Config {
            draft: Some(draft),
            ..Config::default()
        },
    )
    .unwrap()
}

fn get_load_error(text: &str) -> String {
    Schema::parse(text, &Config::default())
        .unwrap_err()
        .to_string()
}

fn create_config(documents: &[(&str, &str)]) -> Config {
    let documents = documents
        .iter()
        .map(|&(uri, text)| (uri.into(), text.into()))
        .collect();
    Config {
        documents,
        ..Config::default()
    }
}

fn list_keyword_names(schema: &Schema, node: NodeId) -> Vec<&'static str> {
    schema.keywords(node).iter().map(Keyword::name).collect()
}

/// Where each reference leads, in the order of the nodes that hold them.
fn list_reference_targets(schema: &Schema) -> Vec<String> {
    let keywords = schema.nodes().flat_map(|node| schema.keywords(node));
    let target = |keyword: &Keyword| {
        if let Keyword::Ref(node) = keyword {
            Some(schema.pointer(*node))
        } else {
            None
        }
    };
    keywords.filter_map(target).collect()
}
