//! Repair is safe on any bytes, leaves a valid completion alone, reports each change, and gives
//! only values that pass without it. The strict parser never takes what `serde_json` rejects.
#![no_main]

use std::sync::LazyLock;

use maskwright_contract::{Contract, to_line};
use maskwright_fuzz::{context, load};

static CONTRACTS: LazyLock<[Contract; 3]> = LazyLock::new(|| {
    let order = r#"{"type": "object", "required": ["n"], "properties": {
        "n": {"type": "integer", "maximum": 100},
        "city": {"type": "string", "minLength": 1, "x-trim": true},
        "tags": {"type": "array", "items": {"type": "number"}, "uniqueItems": true}}}"#;
    [
        "true",
        r#"{"type": "array", "items": {"type": ["object", "string"]}}"#,
        order,
    ]
    .map(|text| Contract::new(load(text).expect("it loads")).expect("it is a contract"))
});

libfuzzer_sys::fuzz_target!(|completion: &[u8]| {
    for contract in CONTRACTS.iter() {
        let strict = contract.check(completion, context());
        let repaired =
            contract.check_repaired(completion, context(), &["n".into(), "/tags/*".into()]);
        if strict.is_accepted() {
            assert_eq!(strict, repaired);
            let other = serde_json::from_slice::<serde_json::Value>(completion);
            assert!(
                other
                    .err()
                    .is_none_or(|error| error.to_string().starts_with("recursion limit"))
            );
        } else if let Some(value) = &repaired.value {
            assert!(!repaired.repairs.is_empty());
            assert_eq!(
                contract.check(to_line(value), context()).value.as_ref(),
                Some(value)
            );
        }
    }
});
