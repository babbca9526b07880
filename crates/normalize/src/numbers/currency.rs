//! Currency signs, codes and names.

use crate::lexer::{Cursor, TokenKind};

#[rustfmt::skip]
const SIGNS: &[&str] = &[
    "$", "€", "£", "¥", "₹", "₩", "₽", "₺", "₫", "₱", "₪", "฿", "₦", "₴",
];
/// The letters that qualify a dollar sign, as in `US$`.
#[rustfmt::skip]
const DOLLAR_PREFIXES: &[&str] = &[
    "us", "a", "au", "c", "ca", "hk", "nz", "s", "sg", "nt", "r", "mx",
];
#[rustfmt::skip]
const CODES: &[&str] = &[
    "usd", "eur", "gbp", "jpy", "cny", "rmb", "chf", "cad", "aud", "nzd", "hkd", "sgd", "twd",
    "inr", "krw", "myr", "idr", "thb", "php", "vnd", "pkr", "bdt", "lkr", "sek", "nok", "dkk",
    "isk", "pln", "czk", "huf", "ron", "bgn", "uah", "rub", "ils", "aed", "sar", "qar", "kwd",
    "egp", "zar", "ngn", "kes", "brl", "mxn", "ars", "clp", "rm", "rs", "rp", "kr", "zł", "kč",
];
/// Codes that are also English words, and so count only in upper case.
const UPPERCASE_CODES: &[&str] = &["try", "cop", "pen", "mad"];
#[rustfmt::skip]
const NAMES: &[&str] = &[
    "us dollars", "dollars", "dollar", "euros", "euro", "pounds", "pound", "yen", "yuan", "rupees",
    "francs", "pesos", "ringgit", "人民币", "美元", "美金", "欧元", "英镑", "日元", "港元", "港币",
    "元整", "元正", "圆整", "元", "圆", "圓", "块钱", "块",
];

/// Parses a currency sign or code, which can stand before or after an amount.
pub fn parse_currency_symbol(cursor: &mut Cursor) -> Option<()> {
    if cursor.get_kind() == Some(TokenKind::Word) {
        if cursor.get_next().is_attached() && cursor.get_next().is("$") {
            cursor.eat_any(DOLLAR_PREFIXES);
        } else if cursor.eat("rs.")
            || cursor.eat_any(CODES)
            || (cursor.is_uppercase() && cursor.eat_any(UPPERCASE_CODES))
        {
            cursor.eat_any(SIGNS);
            return Some(());
        }
    }
    (cursor.eat_any(SIGNS) || cursor.eat("人民币")).then_some(())
}

/// Parses a currency sign, code or name.
pub fn parse_currency(cursor: &mut Cursor) -> Option<()> {
    cursor
        .attempt(parse_currency_symbol)
        .or_else(|| cursor.eat_any(NAMES).then_some(()))
}
