//! Checks the validator against labelled schemas, and names each disagreement.
//!
//! Each argument is a MaskBench directory, the root of the official test suite, or a JSON Lines
//! file of `{"name", "schema", "tests"}`.

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use maskwright_contract::{Context, Contract, Date, lint, parse, to_line};
use maskwright_schema::{Config, Draft, Schema};
use serde_json::Value;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[derive(Default)]
struct Statistics {
    schemas: usize,
    refused: usize,
    instances: usize,
    wrongly_accepted: usize,
    wrongly_rejected: usize,
    /// Rejected, with no keyword named.
    unexplained: usize,
    slowest: (Duration, String),
}

fn main() -> Result<()> {
    for path in std::env::args_os().skip(1).map(PathBuf::from) {
        let mut statistics = Statistics::default();
        if path.join("remotes").is_dir() {
            check_official_suite(&path, &mut statistics)?;
        } else if path.is_dir() {
            for file in list_json_files(&path)? {
                statistics.check_group(
                    &file.display().to_string(),
                    &parse(&fs::read_to_string(&file)?)?,
                    &Config::default(),
                );
            }
        } else {
            for line in fs::read_to_string(&path)?.lines() {
                let group = parse(line)?;
                statistics.check_group(&group["name"].to_string(), &group, &Config::default());
            }
        }
        let Statistics {
            schemas,
            refused,
            instances,
            wrongly_accepted,
            wrongly_rejected,
            unexplained,
            slowest: (time, name),
        } = statistics;
        println!(
            "{}: {schemas} schemas, {refused} refused; {instances} instances, {wrongly_accepted} wrongly accepted, \
             {wrongly_rejected} wrongly rejected, {unexplained} unexplained; slowest {name}, {time:.0?}",
            path.display()
        );
    }
    Ok(())
}

fn check_official_suite(root: &Path, statistics: &mut Statistics) -> Result<()> {
    let remotes = root.join("remotes");
    let mut documents = Vec::new();
    for file in list_json_files(&remotes)? {
        let uri = format!(
            "http://localhost:1234/{}",
            file.strip_prefix(&remotes)?.display()
        );
        documents.push((uri, fs::read_to_string(file)?));
    }
    for draft in Draft::ALL {
        let config = Config {
            draft: Some(draft),
            documents: documents.clone(),
            ..Config::default()
        };
        for file in list_json_files(&root.join(format!("tests/draft{draft}")))? {
            for group in parse(&fs::read_to_string(&file)?)?
                .as_array()
                .into_iter()
                .flatten()
            {
                statistics.check_group(
                    &format!(
                        "{} {}",
                        file.strip_prefix(root)?.display(),
                        group["description"]
                    ),
                    group,
                    &config,
                );
            }
        }
    }
    Ok(())
}

/// The JSON files at any depth, sorted.
fn list_json_files(directory: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(directory)? {
        let path = entry?.path();
        if path.is_dir() {
            found.extend(list_json_files(&path)?);
        } else if path
            .extension()
            .is_some_and(|extension| extension == "json")
        {
            found.push(path);
        }
    }
    found.sort();
    Ok(found)
}

impl Statistics {
    fn check_group(&mut self, name: &str, group: &Value, config: &Config) {
        let start = Instant::now();
        self.schemas += 1;
        let load = || -> Result<Contract> {
            Ok(Contract::new(Arc::new(Schema::parse(
                &to_line(&group["schema"]),
                config,
            )?))?)
        };
        match load() {
            Ok(contract) => {
                // Real schemas are also the widest test that lint ends.
                lint(contract.schema(), &[]);
                for (index, test) in group["tests"].as_array().into_iter().flatten().enumerate() {
                    self.check_instance(&format!("{name} #{index}"), &contract, test);
                }
            }
            Err(error) => {
                self.refused += 1;
                println!("refused: {name}: {error}");
            }
        }
        if start.elapsed() > self.slowest.0 {
            self.slowest = (start.elapsed(), name.to_owned());
        }
    }

    fn check_instance(&mut self, name: &str, contract: &Contract, test: &Value) {
        self.instances += 1;
        let result = contract.check(to_line(&test["data"]), Context::new(None, Date::today()));
        match (test["valid"] == true, result.errors.first()) {
            (true, Some(error)) => {
                self.wrongly_rejected += 1;
                println!("wrongly rejected: {name}: {error}");
            }
            (false, None) => {
                self.wrongly_accepted += 1;
                println!("wrongly accepted: {name}");
            }
            (false, Some(error)) if error.message == "must match the schema" => {
                self.unexplained += 1;
                println!("unexplained: {name}");
            }
            _ => {}
        }
    }
}
