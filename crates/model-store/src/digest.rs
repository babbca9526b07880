//! SHA-256 digests, which verify downloads and identify the inputs of stored results.

use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::Path;

use maskwright_llama::Model;
use ring::digest::{Context, SHA256};

/// An incremental SHA-256 hasher.
#[derive(Clone)]
pub struct Digest(Context);

impl Default for Digest {
    fn default() -> Digest {
        Digest(Context::new(&SHA256))
    }
}

impl Digest {
    pub fn update(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.update(bytes.as_ref());
    }

    /// In hexadecimal, as `sha256sum` prints it.
    pub fn finish(self) -> String {
        let digest = self.0.finish();
        let bytes = digest.as_ref().iter();
        bytes.map(|byte| format!("{byte:02x}")).collect()
    }
}

impl Write for Digest {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The SHA-256 of `bytes`, in hexadecimal.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    let mut digest = Digest::default();
    digest.update(bytes);
    digest.finish()
}

/// The SHA-256 of the file at `path`, in hexadecimal.
pub fn digest_file(path: &Path) -> io::Result<String> {
    let mut digest = Digest::default();
    let mut file = BufReader::with_capacity(1 << 18, File::open(path)?);
    io::copy(&mut file, &mut digest)?;
    Ok(digest.finish())
}

/// The digest of a model's GGUF, combined with that of its LoRA adapter if it has one.
pub fn digest_model(model: &Model) -> io::Result<String> {
    let base_digest = digest_file(model.path())?;
    Ok(match model.get_lora_path() {
        Some(path) => digest(base_digest + &digest_file(path)?),
        None => base_digest,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_and_files_match_the_standard_test_vector() {
        let expected = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), "abc").unwrap();
        assert_eq!(digest("abc"), expected);
        assert_eq!(digest_file(file.path()).unwrap(), expected);
    }
}
