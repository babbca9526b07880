//! Reads cases from MaskBench, the official JSON Schema test suite and JSON Lines files.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use maskwright_core::schema::{Config, Draft};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{Case, Instance, one_line};

const SUITE_DRAFTS: [(&str, Draft); 5] = [
    ("draft4", Draft::Draft4),
    ("draft6", Draft::Draft6),
    ("draft7", Draft::Draft7),
    ("draft2019-09", Draft::Draft2019),
    ("draft2020-12", Draft::Draft2020),
];

/// The URI under which the suite's schemas name its `remotes` directory. Nothing is fetched from
/// it.
const SUITE_REMOTES: &str = "http://localhost:1234";

/// Which cases to run.
#[derive(clap::Args, Clone, Debug)]
pub struct Selection {
    /// MaskBench directories or files, the official suite's directory, .jsonl files with a case a
    /// line, or fixtures NAME.jsonl beside a NAME.schema.json
    pub paths: Vec<PathBuf>,
    /// Only cases whose "set/name" contains one of these, separated by commas
    #[arg(long, value_name = "TEXT", value_delimiter = ',')]
    pub filter: Vec<String>,
    /// At most N cases of each path, chosen at random
    #[arg(long, value_name = "N")]
    pub sample: Option<usize>,
    /// The seed of every random choice
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
}

impl Selection {
    pub fn load(&self) -> Result<Vec<Case>> {
        let mut selected = Vec::new();
        for path in &self.paths {
            selected.extend(self.narrow(read_path(path)?));
        }
        ensure!(!selected.is_empty(), "no case matches");
        Ok(selected)
    }

    /// Applies the filter and the sample.
    pub fn narrow(&self, mut cases: Vec<Case>) -> Vec<Case> {
        if !self.filter.is_empty() {
            cases.retain(|case| {
                let name = case.full_name();
                self.filter.iter().any(|text| name.contains(text))
            });
        }
        if let Some(count) = self.sample {
            fastrand::Rng::with_seed(self.seed).shuffle(&mut cases);
            cases.truncate(count);
        }
        cases
    }
}

#[derive(Deserialize)]
struct Group<'a> {
    name: Option<String>,
    description: Option<String>,
    #[serde(borrow)]
    schema: &'a RawValue,
    #[serde(default)]
    tests: Vec<Test<'a>>,
}

#[derive(Deserialize)]
struct Test<'a> {
    #[serde(default)]
    description: String,
    valid: bool,
    #[serde(borrow)]
    data: &'a RawValue,
}

impl Group<'_> {
    fn into_case(self, set: &str, name: String, config: &Arc<Config>) -> Case {
        let instance = |test: &Test| Instance {
            valid: test.valid,
            text: one_line(test.data.get()),
        };
        Case {
            set: set.to_owned(),
            name,
            schema: self.schema.get().to_owned(),
            config: Arc::clone(config),
            instances: self.tests.iter().map(instance).collect(),
        }
    }

    fn treats_formats_as_annotations(&self) -> bool {
        (self.tests.iter()).any(|test| test.description.contains("only an annotation"))
    }
}

fn read_path(path: &Path) -> Result<Vec<Case>> {
    let schema_beside = path.with_extension("schema.json");
    if path.join("remotes").is_dir() {
        read_suite(path)
    } else if path.is_file() && schema_beside.is_file() {
        Ok(vec![read_fixtures(path, &schema_beside)?])
    } else if path
        .extension()
        .is_some_and(|extension| extension == "jsonl")
    {
        read_lines(path)
    } else {
        let files = json_files(path)?;
        files
            .iter()
            .map(|file| read_file(&stem(path), file))
            .collect()
    }
}

fn read_file(set: &str, file: &Path) -> Result<Case> {
    let text = read(file)?;
    let group: Group = serde_json::from_str(&text).with_context(|| file.display().to_string())?;
    Ok(group.into_case(set, stem(file), &Arc::default()))
}

fn read_lines(file: &Path) -> Result<Vec<Case>> {
    let text = read(file)?;
    let groups = serde_json::Deserializer::from_str(&text).into_iter::<Group>();
    let numbered = groups.zip(1..).map(|(group, number): (_, usize)| {
        let mut group = group.with_context(|| file.display().to_string())?;
        let name = group.name.take().unwrap_or_else(|| number.to_string());
        Ok(group.into_case(&stem(file), name, &Arc::default()))
    });
    numbered.collect()
}

/// One case, whose instances are the fixtures' expected values.
fn read_fixtures(file: &Path, schema: &Path) -> Result<Case> {
    #[derive(Deserialize)]
    struct Fixture {
        expected: Box<RawValue>,
    }
    let text = read(file)?;
    let fixtures = serde_json::Deserializer::from_str(&text).into_iter::<Fixture>();
    let instances = fixtures.map(|fixture| {
        let expected = fixture
            .with_context(|| file.display().to_string())?
            .expected;
        Ok(Instance {
            valid: true,
            text: one_line(expected.get()),
        })
    });
    Ok(Case {
        set: "fixtures".into(),
        name: stem(file),
        schema: read(schema)?,
        config: Arc::default(),
        instances: instances.collect::<Result<_>>()?,
    })
}

fn read_suite(root: &Path) -> Result<Vec<Case>> {
    let remotes = root.join("remotes");
    let mut documents = Vec::new();
    for file in json_files(&remotes)? {
        let uri = format!("{SUITE_REMOTES}/{}", relative(&file, &remotes));
        documents.push((uri, read(&file)?));
    }

    let mut cases = Vec::new();
    for (draft_name, draft) in SUITE_DRAFTS {
        let directory = root.join("tests").join(draft_name);
        let config = Arc::new(Config {
            draft: Some(draft),
            documents: documents.clone(),
            ..Config::default()
        });
        for file in json_files(&directory)? {
            let file_name = relative(&file, &directory);
            let (set, file_name) = match file_name.strip_prefix("optional/") {
                Some(rest) => (format!("{draft_name}/optional"), rest),
                None => (draft_name.to_owned(), file_name.as_str()),
            };
            let text = read(&file)?;
            let groups: Vec<Group> =
                serde_json::from_str(&text).with_context(|| file.display().to_string())?;
            for mut group in groups {
                if !group.treats_formats_as_annotations() {
                    let description = group.description.take().unwrap_or_default();
                    let name = format!("{file_name}: {description}");
                    cases.push(group.into_case(&set, name, &config));
                }
            }
        }
    }
    Ok(cases)
}

/// The `.json` files under a directory, in order, or the file itself.
fn json_files(path: &Path) -> Result<Vec<PathBuf>> {
    if path.is_file() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(path).with_context(|| format!("cannot read {}", path.display()))? {
        let path = entry?.path();
        if path.is_dir()
            || path
                .extension()
                .is_some_and(|extension| extension == "json")
        {
            files.extend(json_files(&path)?);
        }
    }
    files.sort();
    Ok(files)
}

fn read(file: &Path) -> Result<String> {
    fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))
}

fn stem(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or(path.as_os_str());
    stem.to_string_lossy().into_owned()
}

fn relative(file: &Path, directory: &Path) -> String {
    let inside = file.strip_prefix(directory).unwrap_or(file);
    inside.to_string_lossy().replace('\\', "/")
}
