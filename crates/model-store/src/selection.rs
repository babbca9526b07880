//! Selects the files to download from a repository's listing.

use std::collections::BTreeMap;

use crate::auxiliary::{count_keywords, is_auxiliary};
use crate::convert::is_weights_file;
use crate::remote_file::RemoteFile;

/// Without a variant, the first of these that a repository has.
const PREFERRED_VARIANTS: [&str; 6] = ["q8_0", "q6_k", "q5_k_m", "q4_k_m", "q4_0", "f16"];

const CONFIG_FILES: [&str; 4] = [
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "chat_template.jinja",
];

pub(crate) enum Selection<'a> {
    /// The shards of one model.
    Gguf(Vec<&'a RemoteFile>),
    Safetensors {
        configs: Vec<&'a RemoteFile>,
        weights: Vec<&'a RemoteFile>,
    },
}

impl Selection<'_> {
    /// The names that the files get on disk.
    pub fn list_names(&self) -> Vec<&str> {
        let (first, second) = match self {
            Selection::Gguf(shards) => (shards, &[][..]),
            Selection::Safetensors { configs, weights } => (configs, &weights[..]),
        };
        first
            .iter()
            .chain(second)
            .map(|file| file.get_name())
            .collect()
    }
}

/// The error is the reason that `files` contain no usable model.
pub(crate) fn select_files<'a>(
    files: &'a [RemoteFile],
    variant: Option<&str>,
) -> Result<Selection<'a>, String> {
    let ggufs = group_ggufs(files, variant);
    if ggufs.is_empty() && variant.is_none() {
        let weights: Vec<_> = files
            .iter()
            .filter(|file| is_weights_file(&file.path))
            .collect();
        if weights.is_empty() {
            return Err("it has neither a GGUF model nor safetensors weights".to_owned());
        }
        check_weights_shards(&weights)?;
        let configs = files
            .iter()
            .filter(|file| CONFIG_FILES.contains(&file.path.as_str()))
            .collect();
        return Ok(Selection::Safetensors { configs, weights });
    }
    if ggufs.is_empty() {
        return Err("it has no GGUF model, so omit the colon and the variant".to_owned());
    }
    let get_keyword_count = |files: &[&RemoteFile]| count_keywords(&files[0].path, variant);
    let min_keyword_count = ggufs.values().map(|files| get_keyword_count(files)).min();
    let models: Vec<&String> = ggufs
        .iter()
        .filter(|(_, files)| Some(get_keyword_count(files)) == min_keyword_count)
        .map(|(model, _)| model)
        .collect();
    let find_unique = |variant: &str| {
        let mut matches = models.iter().filter(|model| is_variant(model, variant));
        matches.next().filter(|_| matches.next().is_none()).copied()
    };
    let selected = match variant {
        Some(variant) => ggufs
            .keys()
            .find(|model| model.eq_ignore_ascii_case(variant.trim_end_matches(".gguf")))
            .or_else(|| find_unique(variant)),
        None if models.len() == 1 => Some(models[0]),
        None => PREFERRED_VARIANTS.into_iter().find_map(find_unique),
    };
    match selected {
        Some(model) => select_complete_copy(&ggufs[model]).map(Selection::Gguf),
        None => Err(format!(
            "add a colon and one of its GGUFs: {}",
            ggufs.keys().cloned().collect::<Vec<_>>().join(", ")
        )),
    }
}

/// The files of each GGUF, by its name. A name that is in several directories gets each as a suffix.
fn group_ggufs<'a>(
    files: &'a [RemoteFile],
    variant: Option<&str>,
) -> BTreeMap<String, Vec<&'a RemoteFile>> {
    let mut by_name = BTreeMap::<&str, BTreeMap<&str, Vec<&RemoteFile>>>::new();
    for file in files {
        if file.path.ends_with(".gguf") && !is_auxiliary(file.get_name(), variant) {
            let directory = file.path.rsplit_once('/').map_or("", |(parent, _)| parent);
            let directories = by_name.entry(Shard::parse(file).model).or_default();
            directories.entry(directory).or_default().push(file);
        }
    }
    let mut models = BTreeMap::new();
    for (name, directories) in by_name {
        let is_unique = directories.len() == 1;
        for (directory, files) in directories {
            let name = match is_unique || directory.is_empty() {
                true => name.to_owned(),
                false => format!("{name}-{}", directory.replace('/', "-")),
            };
            models.insert(name, files);
        }
    }
    models
}

/// The fields of a name such as `model-00001-of-00003.gguf`. An unsplit GGUF is shard 1 of 1.
struct Shard<'a> {
    model: &'a str,
    index: u32,
    count: u32,
}

impl Shard<'_> {
    fn parse(file: &RemoteFile) -> Shard<'_> {
        let stem = file
            .get_name()
            .trim_end_matches(".gguf")
            .trim_end_matches(".safetensors");
        let parse_suffix = || {
            let (rest, count) = stem.rsplit_once("-of-")?;
            let (model, index) = rest.rsplit_once('-')?;
            Some(Shard {
                model,
                index: index.parse().ok()?,
                count: count.parse().ok().filter(|count| *count > 0)?,
            })
        };
        parse_suffix().unwrap_or(Shard {
            model: stem,
            index: 1,
            count: 1,
        })
    }
}

/// A repository may have one model both unsplit and split, or split in several ways. Returns the
/// complete copy with the fewest shards.
fn select_complete_copy<'a>(files: &[&'a RemoteFile]) -> Result<Vec<&'a RemoteFile>, String> {
    let mut copies = BTreeMap::<u32, BTreeMap<u32, &RemoteFile>>::new();
    for file in files {
        let Shard { index, count, .. } = Shard::parse(file);
        copies.entry(count).or_default().insert(index, file);
    }
    let mut reason = String::new();
    for (count, shards) in copies {
        let Some(missing) = (1..=count).find(|index| !shards.contains_key(index)) else {
            return Ok((1..=count).map(|index| shards[&index]).collect());
        };
        reason = format!(
            "{} lacks shard {missing} of {count}; add a colon and another of its GGUFs",
            Shard::parse(files[0]).model
        );
    }
    Err(reason)
}

/// A cached snapshot may lack shards, and the conversion would not notice.
fn check_weights_shards(weights: &[&RemoteFile]) -> Result<(), String> {
    match weights
        .iter()
        .map(|file| Shard::parse(file).count as usize)
        .max()
    {
        Some(count) if count > weights.len() => Err(format!(
            "it has {} of {count} safetensors shards",
            weights.len()
        )),
        _ => Ok(()),
    }
}

/// Whether `variant` is the whole name or its last words.
fn is_variant(model: &str, variant: &str) -> bool {
    let (model, variant) = (model.to_lowercase(), variant.to_lowercase());
    let rest = model.strip_suffix(variant.trim_end_matches(".gguf"));
    rest.is_some_and(|rest| rest.is_empty() || rest.ends_with(['-', '.', '_']))
}
