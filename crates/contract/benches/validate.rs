//! Completions per second through the contract, beside a bare `serde_json` parse and `jsonschema`
//! check.

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use maskwright_contract::{Context, Contract, Date};
use maskwright_schema::{Config, Schema};
use serde_json::Value;

const CITY: &str = include_str!("../../../grammars/city.json");
const INVOICE: &str = include_str!("../../../grammars/invoice.json");
const DATED: &str = include_str!("../../../grammars/city-and-date.json");

fn main() {
    let invoice = |lines: usize| {
        let items = vec![r#"{"name": "tea", "price": 1.10}"#; lines].join(", ");
        format!(
            r#"{{"items": [{items}], "total": {}.{}}}"#,
            lines * 11 / 10,
            lines * 11 % 10
        )
    };
    let cases = [
        ("city, accepted", CITY, r#"{"city": "Shanghai"}"#.to_owned()),
        ("city, trimmed", CITY, r#"{"city": " 杭州 "}"#.to_owned()),
        (
            "city, rejected",
            CITY,
            r#"{"city": 28, "role": "root"}"#.to_owned(),
        ),
        (
            "date, with its rule",
            DATED,
            r#"{"city": "Oslo", "date": "2999-01-01"}"#.to_owned(),
        ),
        ("invoice of 2 lines, with its rule", INVOICE, invoice(2)),
        ("invoice of 100 lines, with its rule", INVOICE, invoice(100)),
    ];
    let context = Context::new(None, Date::today());
    println!(
        "{:36} {:>9} {:>10} {:>12} {:>6}",
        "", "stage", "checks/s", "bare check/s", "ratio"
    );
    for (name, source, completion) in cases {
        let contract =
            Contract::new(Arc::new(Schema::parse(source, &Config::default()).unwrap())).unwrap();
        let options = jsonschema::options().should_validate_formats(true);
        let bare = options
            .build(&serde_json::from_str(source).unwrap())
            .unwrap();
        let ours = measure_rate(|| contract.check(&completion, context));
        let theirs =
            measure_rate(|| bare.is_valid(&serde_json::from_str::<Value>(&completion).unwrap()));
        let stage = contract.check(&completion, context).stage;
        println!(
            "{name:36} {stage:>9} {ours:>10.0} {theirs:>12.0} {:>6.2}",
            ours / theirs
        );
    }
}

fn measure_rate<T>(mut work: impl FnMut() -> T) -> f64 {
    let (start, mut count) = (Instant::now(), 0);
    while start.elapsed() < Duration::from_millis(300) {
        for _ in 0..100 {
            black_box(work());
        }
        count += 100;
    }
    f64::from(count) / start.elapsed().as_secs_f64()
}
