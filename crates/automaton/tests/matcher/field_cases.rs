//! Small schemas of the kinds that users report as broken in other engines. The instances are
//! model-labelled and validator-checked.

use maskwright_core::Options;
use serde_json::Value;

use crate::support::{BYTE_LEVEL, SENTENCE_PIECE, accepts, compile, walk};

fn load_cases() -> impl Iterator<Item = Value> {
    include_str!("../data/field-cases.jsonl")
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
}

#[test]
fn acceptance_matches_each_instance_label() {
    for (case, vocabulary) in
        load_cases().flat_map(|case| [(case.clone(), &BYTE_LEVEL), (case, &SENTENCE_PIECE)])
    {
        let constraint =
            compile(&case["schema"].to_string(), vocabulary, Options::default()).unwrap();
        for test in case["tests"].as_array().unwrap() {
            for text in [
                test["data"].to_string(),
                format!("{:#}", test["data"]).replace("  ", " "),
            ] {
                assert_eq!(
                    accepts(&constraint, &text),
                    test["valid"],
                    "{}: {text}",
                    case["name"]
                );
            }
        }
    }
}

#[test]
fn walks_match_the_oracle_and_stay_within_the_default_options() {
    let mut random = fastrand::Rng::with_seed(7);
    for case in load_cases() {
        let schema = case["schema"].to_string();
        let [wide, narrow] = [Options::default(), Options::extraction()]
            .map(|options| compile(&schema, &BYTE_LEVEL, options).unwrap());
        for constraint in [&wide, &narrow] {
            let text = walk(&mut constraint.matcher().unwrap(), &mut random, 60, &schema);
            assert!(accepts(&wide, &text), "{}: {text}", case["name"]);
        }
    }
}
