//! A completion's bytes as text: whole characters only, and cut at a stop string.

#[derive(Default)]
pub(super) struct TextBuffer {
    text: String,
    /// The start of a character.
    partial: Vec<u8>,
    stop: Vec<String>,
    streamed: usize,
}

impl TextBuffer {
    pub fn new(stop: Vec<String>) -> TextBuffer {
        TextBuffer {
            stop,
            ..TextBuffer::default()
        }
    }

    /// Appends bytes. True if they complete a stop string, which is then cut off.
    pub fn push(&mut self, bytes: &[u8]) -> bool {
        let old_length = self.text.len();
        let mut pending = std::mem::take(&mut self.partial);
        pending.extend_from_slice(bytes);
        let mut chunks = pending.utf8_chunks().peekable();
        while let Some(chunk) = chunks.next() {
            self.text.push_str(chunk.valid());
            match str::from_utf8(chunk.invalid()) {
                Ok(_) => {}
                Err(error) if error.error_len().is_none() && chunks.peek().is_none() => {
                    self.partial = chunk.invalid().to_vec()
                }
                Err(_) => self.text.push(char::REPLACEMENT_CHARACTER),
            }
        }
        let find = |stop: &String| {
            let from = self
                .text
                .floor_char_boundary(old_length.saturating_sub(stop.len()));
            Some(from + self.text[from..].find(stop.as_str())?)
        };
        let Some(end) = self.stop.iter().filter_map(find).min() else {
            return false;
        };
        self.text.truncate(end);
        true
    }

    /// The text that is new since the last call. Until the end, that leaves out what may yet
    /// become a stop string.
    pub fn stream(&mut self, is_end: bool) -> &str {
        let new = &self.text[self.streamed..];
        let may_stop = |&offset: &usize| {
            !is_end
                && self
                    .stop
                    .iter()
                    .any(|stop| stop.starts_with(&new[offset..]))
        };
        let length = new
            .char_indices()
            .map(|(offset, _)| offset)
            .find(may_stop)
            .unwrap_or(new.len());
        self.streamed += length;
        &new[..length]
    }

    pub fn into_string(self) -> String {
        self.text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_character_waits_for_its_last_byte() {
        let mut text = TextBuffer::default();
        text.push(b"a\xE4\xB8");
        assert_eq!(text.stream(false), "a");
        text.push(b"\x8A\xFFb\xE4");
        assert_eq!(text.stream(true), "上\u{FFFD}b");
    }

    #[test]
    fn no_part_of_a_stop_string_is_streamed() {
        let mut text = TextBuffer::new(vec!["END".to_owned()]);
        assert!(!text.push(b"aEN"));
        assert_eq!(text.stream(false), "a");
        assert!(!text.push(b"xE"));
        assert_eq!(text.stream(false), "ENx");
        assert!(text.push(b"ND."));
        assert_eq!(text.stream(true), "");
        assert_eq!(text.into_string(), "aENx");
    }
}
