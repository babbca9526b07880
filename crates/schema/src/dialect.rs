//! The keywords that a schema's `$schema` enables.

use std::fmt;
use std::str::FromStr;

use crate::SchemaError;

/// A version of JSON Schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Draft {
    Draft4,
    Draft6,
    Draft7,
    Draft2019,
    Draft2020,
}

impl Draft {
    pub const ALL: [Draft; 5] = [
        Draft::Draft4,
        Draft::Draft6,
        Draft::Draft7,
        Draft::Draft2019,
        Draft::Draft2020,
    ];

    /// The URI that names the draft in `$schema`.
    pub fn uri(self) -> &'static str {
        match self {
            Draft::Draft4 => "http://json-schema.org/draft-04/schema#",
            Draft::Draft6 => "http://json-schema.org/draft-06/schema#",
            Draft::Draft7 => "http://json-schema.org/draft-07/schema#",
            Draft::Draft2019 => "https://json-schema.org/draft/2019-09/schema",
            Draft::Draft2020 => "https://json-schema.org/draft/2020-12/schema",
        }
    }

    /// The keyword that gives a schema its URI.
    pub(crate) fn id_keyword(self) -> &'static str {
        if self == Draft::Draft4 { "id" } else { "$id" }
    }
}

impl fmt::Display for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["4", "6", "7", "2019-09", "2020-12"][*self as usize])
    }
}

/// Reads `7`, `draft7`, `draft-07`, `2020`, `2020-12`, a metaschema's URI and the like.
impl FromStr for Draft {
    type Err = SchemaError;

    fn from_str(name: &str) -> Result<Draft, SchemaError> {
        let lower = name.to_ascii_lowercase();
        match lower
            .trim_start_matches("draft")
            .trim_start_matches(['-', '_', ' ', '0'])
        {
            "4" => Ok(Draft::Draft4),
            "6" => Ok(Draft::Draft6),
            "7" => Ok(Draft::Draft7),
            "2019" | "2019-09" | "201909" => Ok(Draft::Draft2019),
            "2020" | "2020-12" | "202012" => Ok(Draft::Draft2020),
            _ => Dialect::from_known_uri(name)
                .map(|dialect| dialect.draft)
                .ok_or_else(|| {
                    SchemaError::at_root(format!(
                        "{name:?} is not a draft; use 4, 6, 7, 2019-09 or 2020-12"
                    ))
                }),
        }
    }
}

/// A draft, less the vocabularies that a custom metaschema leaves out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    pub draft: Draft,
    /// No draft was named, so array `items` and Boolean exclusive bounds are also accepted.
    pub older_spellings: bool,
    pub applicator: bool,
    pub unevaluated: bool,
    pub validation: bool,
}

impl Dialect {
    pub(crate) fn new(draft: Option<Draft>) -> Dialect {
        let (older_spellings, draft) = (draft.is_none(), draft.unwrap_or(Draft::Draft2020));
        let unevaluated = draft >= Draft::Draft2019;
        Dialect {
            draft,
            older_spellings,
            applicator: true,
            unevaluated,
            validation: true,
        }
    }

    /// The dialect of a metaschema that is recognised by its URI.
    pub(crate) fn from_known_uri(uri: &str) -> Option<Dialect> {
        let address = uri
            .strip_prefix("http://")
            .or_else(|| uri.strip_prefix("https://"))?;
        if address.starts_with("spec.openapis.org/oas/3.") && address.contains("/dialect/") {
            return Some(Dialect::new(Some(Draft::Draft2020)));
        }
        let path = address
            .strip_prefix("json-schema.org/")?
            .trim_end_matches('#');
        let draft = match path.strip_suffix("schema")?.trim_end_matches("hyper-") {
            "draft-04/" => Some(Draft::Draft4),
            "draft-06/" => Some(Draft::Draft6),
            "draft-07/" => Some(Draft::Draft7),
            "draft/2019-09/" => Some(Draft::Draft2019),
            "draft/2020-12/" => Some(Draft::Draft2020),
            "" => None,
            _ => return None,
        };
        Some(Dialect::new(draft))
    }

    /// Keeps the vocabularies of a `$vocabulary`: each one's URI, and whether it is required.
    pub(crate) fn restrict<'a>(
        mut self,
        vocabularies: impl Iterator<Item = (&'a str, bool)>,
    ) -> Result<Dialect, String> {
        (self.applicator, self.unevaluated, self.validation) = (false, false, false);
        for (uri, required) in vocabularies {
            match uri
                .strip_prefix("https://json-schema.org/draft/")
                .and_then(|rest| rest.split_once("/vocab/"))
            {
                Some(("2019-09", "applicator")) => {
                    (self.applicator, self.unevaluated) = (true, true)
                }
                Some((_, "applicator")) => self.applicator = true,
                Some((_, "unevaluated")) => self.unevaluated = true,
                Some((_, "validation")) => self.validation = true,
                None if required => {
                    return Err(format!(
                        "the metaschema requires {uri}, an unknown vocabulary"
                    ));
                }
                _ => {}
            }
        }
        Ok(self)
    }
}
