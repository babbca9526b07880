//! A grammar loads or is refused, and its masks agree with the recogniser and the validator.
#![no_main]

use maskwright_core::grammar::Syntax;
use maskwright_fuzz::grammar::check_grammar;

libfuzzer_sys::fuzz_target!(|input: &str| check_grammar(input, Syntax::Lark));
