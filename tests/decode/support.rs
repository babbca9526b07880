//! A temporary directory with a tiny model, and helpers that run the executable in it.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use maskwright::llama::testing::{Architecture, TinyModel, VocabularyKind};
use serde_json::Value;
use tempfile::TempDir;

/// With any model, the completion is short and accepted.
pub const ENUM_SCHEMA: &str =
    r#"{"type": "object", "properties": {"n": {"enum": [1, 2, 3]}}, "required": ["n"]}"#;

pub fn get_grammar_path(name: &str) -> String {
    format!("{}/grammars/{name}", env!("CARGO_MANIFEST_DIR"))
}

pub struct Sandbox(TempDir);

impl Sandbox {
    /// With `tiny.gguf`, which has random weights.
    pub fn new() -> Sandbox {
        Sandbox::with_model(TinyModel::new(VocabularyKind::BytePairs))
    }

    /// With a model that generates `completion` if it is unconstrained. No byte of it may
    /// occur twice, except a closing quote.
    pub fn with_completion(completion: &str) -> Sandbox {
        let bytes = [b"\n", completion.as_bytes()].concat();
        let script = bytes.windows(2).map(|pair| (pair[0], pair[1]));
        Sandbox::with_model(TinyModel {
            architecture: Architecture::Scripted(script.collect()),
            ..TinyModel::new(VocabularyKind::BytePairs)
        })
    }

    pub fn with_model(model: TinyModel) -> Sandbox {
        let sandbox = Sandbox(tempfile::tempdir().unwrap());
        model.write(&sandbox.get_path("tiny.gguf")).unwrap();
        sandbox
    }

    pub fn get_path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write_file(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.get_path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read_file(&self, name: &str) -> String {
        fs::read_to_string(self.get_path(name)).unwrap()
    }

    /// Writes `count` records, with the ids 1 to `count`.
    pub fn write_records(&self, name: &str, count: usize) {
        let format_line =
            |id| format!("{{\"id\": {id}, \"text\": \"record {id}\\nof \\\"many\\\"\"}}\n");
        self.write_file(name, (1..=count).map(format_line).collect::<String>());
    }

    /// `decode` with just these arguments.
    pub fn create_command(&self, arguments: &[&str]) -> Command {
        create_decode_command(self.0.path(), arguments)
    }

    pub fn run_command(&self, arguments: &[&str]) -> ProcessOutput {
        ProcessOutput::from_command(self.create_command(arguments), "")
    }

    /// Extraction with the tiny model.
    pub fn create_extract_command(&self, schema: &str, arguments: &[&str]) -> Command {
        let mut command = self.create_command(&["--schema", schema, "--threads", "1"]);
        if !arguments.contains(&"--model") {
            command.args(["--model", "tiny.gguf"]);
        }
        command.args(arguments);
        command
    }

    pub fn run_extract(&self, schema: &str, arguments: &[&str]) -> ProcessOutput {
        ProcessOutput::from_command(self.create_extract_command(schema, arguments), "")
    }
}

pub fn create_decode_command(directory: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_decode"));
    command.current_dir(directory).args(arguments);
    command.stdin(Stdio::piped());
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

#[derive(Debug)]
pub struct ProcessOutput {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl ProcessOutput {
    pub fn from_command(mut command: Command, stdin: impl AsRef<[u8]>) -> ProcessOutput {
        let mut child = command.spawn().unwrap();
        // The program may have ended without reading it.
        let _ = child.stdin.take().unwrap().write_all(stdin.as_ref());
        let output = child.wait_with_output().unwrap();
        ProcessOutput {
            status: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    #[track_caller]
    pub fn assert_status(self, status: i32) -> ProcessOutput {
        assert_eq!(self.status, Some(status), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn assert_stderr_contains(self, expected: &str) -> ProcessOutput {
        assert!(
            self.stderr.contains(expected),
            "no {expected:?} in {self:#?}"
        );
        self
    }

    /// Nothing on stdout, and one line on stderr that holds `expected`.
    #[track_caller]
    pub fn assert_failure(self, status: i32, expected: &str) {
        let run = self.assert_status(status).assert_stderr_contains(expected);
        assert_eq!(
            (&*run.stdout, run.stderr.lines().count()),
            ("", 1),
            "{run:#?}"
        );
    }

    pub fn parse_stdout(&self) -> Vec<Value> {
        parse_json_lines(&self.stdout)
    }
}

pub fn parse_json_lines(text: &str) -> Vec<Value> {
    let lines = text.lines();
    lines.map(|it| serde_json::from_str(it).unwrap()).collect()
}

/// One member of each line.
pub fn get_column(lines: &[Value], key: &str) -> Value {
    lines.iter().map(|line| line[key].clone()).collect()
}

/// A CSV file's rows, its header first.
pub fn parse_csv(text: &str) -> Vec<Vec<String>> {
    let mut builder = csv::ReaderBuilder::new();
    let reader = builder.has_headers(false).from_reader(text.as_bytes());
    reader.into_deserialize().map(Result::unwrap).collect()
}
