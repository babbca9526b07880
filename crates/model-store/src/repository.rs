//! The name of a model on the Hugging Face hub.

/// `owner/name`, with an optional `@revision` and an optional `:variant`.
#[derive(Clone, Copy)]
pub(crate) struct Repository<'a> {
    pub id: &'a str,
    /// A branch, a tag or a commit.
    pub revision: Option<&'a str>,
    pub variant: Option<&'a str>,
}

impl<'a> Repository<'a> {
    /// The revision and the variant may come in either order.
    pub fn parse(text: &'a str) -> Option<Repository<'a>> {
        let (id, suffixes) = text.split_at(text.find(['@', ':']).unwrap_or(text.len()));
        let find_suffix = |start, end| suffixes.split_once(start)?.1.split(end).next();
        let (revision, variant) = (find_suffix('@', ':'), find_suffix(':', '@'));
        let (owner, name) = id.split_once('/')?;
        let is_repository = is_valid_component(owner)
            && is_valid_component(name)
            && !name.ends_with(".gguf")
            && (['@', ':'].into_iter()).all(|separator| suffixes.matches(separator).count() <= 1)
            && revision.is_none_or(|revision| revision.split('/').all(is_valid_component))
            && variant.is_none_or(is_valid_component);
        is_repository.then_some(Repository {
            id,
            revision,
            variant,
        })
    }

    /// The name of the model's directory in the cache.
    pub fn get_directory_name(&self) -> String {
        let variant = self.variant.unwrap_or("default").to_lowercase();
        match self.revision {
            None => variant,
            Some(revision) => format!("{variant}@{}", revision.replace('/', "%2F")),
        }
    }
}

/// Whether `component` is a name that is safe as one component of a path or a URL.
pub(crate) fn is_valid_component(component: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.');
    component.starts_with(|first: char| first.is_ascii_alphanumeric())
        && component.chars().all(is_allowed)
}

/// Whether `revision` is the full hash of a commit.
pub(crate) fn is_commit(revision: &str) -> bool {
    revision.len() == 40 && revision.bytes().all(|byte| byte.is_ascii_hexdigit())
}
