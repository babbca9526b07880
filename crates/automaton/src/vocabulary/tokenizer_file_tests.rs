use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;

fn read_text(text: &str, end_tokens: &[TokenId]) -> Result<Vocabulary, TokenizerFileError> {
    static FILES: AtomicUsize = AtomicUsize::new(0);
    let number = FILES.fetch_add(1, Ordering::Relaxed);
    let name = format!("分词 {} {number}.json", std::process::id());
    let path = std::env::temp_dir().join(name);
    std::fs::write(&path, text).unwrap();
    let vocabulary = Vocabulary::from_tokenizer_file(&path, end_tokens);
    std::fs::remove_file(&path).unwrap();
    vocabulary
}

fn read(file: &Value, end_token: TokenId) -> Vocabulary {
    read_text(&file.to_string(), &[end_token]).unwrap()
}

fn added(id: TokenId, content: &str, special: bool) -> Value {
    json!({"id": id, "content": content, "special": special, "single_word": false,
           "lstrip": true, "rstrip": true, "normalized": false})
}

fn numbered(tokens: impl Iterator<Item = String>) -> Value {
    tokens.zip(0..).collect()
}

/// Ids 0 to 255 are the bytes. 259 is unused.
fn byte_level() -> Value {
    let mut unprintable = '\u{100}'..;
    let alphabet = (0..=255u8).map(|byte| match byte {
        b'!'..=b'~' | 0xa1..=0xac | 0xae..=0xff => char::from(byte).to_string(),
        _ => unprintable.next().unwrap().to_string(),
    });
    let step = json!({"type": "ByteLevel", "add_prefix_space": true, "trim_offsets": true});
    json!({
        "version": "1.0",
        "added_tokens": [added(260, "<|end|>", true), added(261, "<é think>", false)],
        "normalizer": {"type": "NFKC"},
        "pre_tokenizer": step,
        "decoder": step,
        "model": {
            "type": "BPE",
            "vocab": numbered(alphabet.chain(["hi", "Ġhi", "ä¸"].map(String::from))),
            "merges": ["h i", "Ġ hi", "ä ¸"],
        },
    })
}

/// Ids 3 to 258 are the bytes.
fn pieces() -> impl Iterator<Item = String> {
    let control = ["<unk>", "<s>", "</s>"].map(String::from);
    let bytes = (0..=255).map(|byte| format!("<0x{byte:02X}>"));
    let text = ["▁", "h", "i", "hi", "▁hi"].map(String::from);
    control.into_iter().chain(bytes).chain(text)
}

fn sentence_piece() -> Value {
    json!({
        "version": "1.0",
        "added_tokens": [added(1, "<s>", true), added(2, "</s>", true), added(264, "▁▁", false)],
        "normalizer": {"type": "Sequence", "normalizers": [
            {"type": "Prepend", "prepend": "▁"},
            {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
        ]},
        "model": {"type": "BPE", "unk_token": "<unk>", "byte_fallback": true,
                  "vocab": numbered(pieces()), "merges": [["h", "i"], ["▁", "hi"]]},
    })
}

fn with_metaspace(mut file: Value) -> Value {
    file["normalizer"] = Value::Null;
    file["pre_tokenizer"] =
        json!({"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": false});
    file
}

fn unigram() -> Value {
    let mut file = with_metaspace(sentence_piece());
    let scored: Vec<_> = pieces().map(|piece| json!([piece, -1.0])).collect();
    file["model"] = json!({"type": "Unigram", "unk_id": 0, "byte_fallback": true, "vocab": scored});
    file
}

#[test]
fn byte_level_tokens_are_their_bytes() {
    let vocabulary = read(&byte_level(), 260);
    assert_eq!(vocabulary.size(), 262);
    for byte in 0..=255u8 {
        assert_eq!(vocabulary.token_bytes(byte.into()), [byte]);
    }
    assert_eq!(vocabulary.token_bytes(257), b" hi");
    assert_eq!(vocabulary.token_bytes(258), &"中".as_bytes()[..2]);
    assert_eq!(vocabulary.token_bytes(259), b"");
    assert_eq!(vocabulary.token_bytes(260), b"");
    assert_eq!(vocabulary.token_bytes(261), "<é think>".as_bytes());
    assert_eq!(
        vocabulary.encode("hi hi中"),
        Some(vec![256, 257, 258, 0xad])
    );
}

#[test]
fn sentence_piece_tokens_are_their_bytes() {
    for file in [
        sentence_piece(),
        with_metaspace(sentence_piece()),
        unigram(),
    ] {
        let vocabulary = read(&file, 2);
        for control in 0..3 {
            assert_eq!(vocabulary.token_bytes(control), b"");
        }
        for byte in 0..=255u8 {
            assert_eq!(vocabulary.token_bytes(3 + TokenId::from(byte)), [byte]);
        }
        assert_eq!(vocabulary.token_bytes(263), b" hi");
        assert_eq!(vocabulary.token_bytes(264), b"  ");
        let expected = vec![262, 263, 3 + 0xc3, 3 + 0xa9];
        assert_eq!(vocabulary.encode("hi hié"), Some(expected));
    }
}

#[test]
fn the_encoder_adds_no_tokens() {
    for (file, end_token) in [(byte_level(), 260), (sentence_piece(), 2)] {
        let vocabulary = read(&file, end_token);
        for text in ["", " hi ", "a </s> <|end|> b", "ｈｉ 😀\n", " <é think> "] {
            let tokens = vocabulary.encode(text).unwrap();
            let pieces: Vec<_> = tokens.iter().map(|&t| vocabulary.token_bytes(t)).collect();
            assert_eq!(pieces.concat(), text.as_bytes());
            assert!(pieces.iter().all(|piece| !piece.is_empty()), "{text}");
        }
    }
}

#[test]
fn a_byte_order_mark_and_crlf_are_ignored() {
    let saved = format!("\u{feff}{:#}", byte_level()).replace('\n', "\r\n");
    assert_eq!(read_text(&saved, &[260]).unwrap().size(), 262);
}

#[test]
fn errors_name_the_file_and_the_cause() {
    let changed = |pointer: &str, value: Value| {
        let mut file = sentence_piece();
        *file.pointer_mut(pointer).unwrap() = value;
        file.to_string()
    };
    for (text, cause) in [
        ("GGUF".into(), "not a tokenizer.json"),
        ("[]".into(), "must be a JSON object"),
        (
            changed("/model/type", json!("WordLevel")),
            "the WordLevel model",
        ),
        (
            changed("/model/byte_fallback", json!(false)),
            "without byte tokens",
        ),
        (
            changed("/model/vocab/hi", json!(4_000_000_000u64)),
            "a token's id",
        ),
        (
            changed("/model/merges/0/0", json!("nowhere")),
            "not a tokenizer.json",
        ),
    ] {
        let message = read_text(&text, &[2]).err().unwrap().to_string();
        assert!(
            message.contains("分词") && message.contains(cause),
            "{message}"
        );
    }

    let outside = read_text(&byte_level().to_string(), &[999]).err().unwrap();
    assert!(matches!(
        outside.kind,
        TokenizerFileErrorKind::Vocabulary(_)
    ));
    let missing = Vocabulary::from_tokenizer_file("no such file", &[0]);
    assert!(matches!(
        missing.err().unwrap().kind,
        TokenizerFileErrorKind::Read(_)
    ));
}
