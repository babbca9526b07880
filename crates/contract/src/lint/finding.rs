//! The lint checks and their findings.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Often intentional, but worth reviewing.
    Note,
    /// Makes valid but incorrect outputs likely.
    Warning,
    /// The schema does not enforce what it appears to.
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Severity::Note => "note",
            Severity::Warning => "warning",
            Severity::Error => "error",
        })
    }
}

macro_rules! checks {
    ($($check:ident $name:literal $severity:ident,)*) => {
        /// A kind of finding.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Check { $($check,)* }

        impl Check {
            pub const ALL: &[Check] = &[$(Check::$check,)*];

            pub fn name(self) -> &'static str {
                match self { $(Check::$check => $name,)* }
            }

            pub fn severity(self) -> Severity {
                match self { $(Check::$check => Severity::$severity,)* }
            }
        }
    };
}

checks! {
    SampleAsSchema "sample-as-schema" Error,
    MisspeltKeyword "misspelt-keyword" Error,
    MisplacedKeyword "misplaced-keyword" Error,
    Unsatisfiable "unsatisfiable" Error,
    DeepNesting "deep-nesting" Warning,
    StatusWithoutEnum "status-without-enum" Warning,
    BlankString "blank-string" Warning,
    MoneyAsFloat "money-as-float" Warning,
    DateWithoutFormat "date-without-format" Warning,
    InventedValue "invented-value" Warning,
    UncappedList "uncapped-list" Warning,
    UntypedList "untyped-list" Warning,
    SelfReportedConfidence "self-reported-confidence" Warning,
    OpenObject "open-object" Warning,
    SkippableField "skippable-field" Note,
    NoDescription "no-description" Note,
    NoVersion "no-version" Note,
}

impl Serialize for Check {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("expected one of {}", Check::ALL.iter().map(|check| check.name()).collect::<Vec<_>>().join(", "))]
pub struct UnknownCheck;

impl FromStr for Check {
    type Err = UnknownCheck;

    fn from_str(name: &str) -> Result<Check, UnknownCheck> {
        Check::ALL
            .iter()
            .copied()
            .find(|check| check.name() == name)
            .ok_or(UnknownCheck)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub check: Check,
    pub severity: Severity,
    /// A JSON Pointer into the schema.
    pub pointer: String,
    pub message: String,
    pub fix: String,
}

impl Finding {
    pub(super) fn new(
        check: Check,
        pointer: String,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Finding {
        Finding {
            check,
            severity: check.severity(),
            pointer,
            message: message.into(),
            fix: fix.into(),
        }
    }
}
