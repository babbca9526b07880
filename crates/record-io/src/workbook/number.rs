//! Converts between a number's text and a workbook's float with its format code.

/// The number of digits that a spreadsheet keeps.
const MAX_SIGNIFICANT_DIGITS: usize = 15;
/// The format `General` shows a longer number rounded, or with an exponent.
const MAX_GENERAL_LENGTH: usize = 11;

/// The text of `value`. Of `format_code`, only the zeros that it pads a number with are applied, so
/// that an id keeps its leading zeros and no number is rounded for display.
pub(super) fn format_number(value: f64, format_code: &str) -> String {
    let mut text = value.to_string();
    if value.fract() != 0.0 && text.len() > MAX_SIGNIFICANT_DIGITS {
        // Removes the error of binary arithmetic, as in 0.30000000000000004.
        let rounded = format!("{value:.*e}", MAX_SIGNIFICANT_DIGITS - 1);
        text = rounded.parse().unwrap_or(value).to_string();
    }
    let is_zeros = |code: &str| !code.is_empty() && code.bytes().all(|it| it == b'0');
    match format_code.split_once('.') {
        Some(("0", decimals)) if is_zeros(decimals) => {
            let decimal_count = text.split_once('.').map_or(0, |(_, it)| it.len());
            text.extend((decimal_count == 0).then_some('.'));
            text.extend((decimal_count..decimals.len()).map(|_| '0'));
            text
        }
        _ => apply_digit_mask(&text, format_code).unwrap_or(text),
    }
}

/// Applies a code such as `00000`, `000-00-0000` or `"INV-"0000` to a non-negative integer.
fn apply_digit_mask(digits: &str, format_code: &str) -> Option<String> {
    if !format_code.contains("00") || !digits.bytes().all(|it| it.is_ascii_digit()) {
        return None;
    }
    // `None` is the position of a digit.
    let (mut mask, mut characters) = (Vec::new(), format_code.chars());
    while let Some(character) = characters.next() {
        match character {
            '0' => mask.push(None),
            '"' => mask.extend(characters.by_ref().take_while(|&it| it != '"').map(Some)),
            '\\' => mask.push(Some(characters.next()?)),
            '-' | ' ' | '(' | ')' => mask.push(Some(character)),
            _ => return None,
        }
    }
    let digit_count = mask.iter().filter(|it| it.is_none()).count();
    let padded = format!("{digits:0>digit_count$}");
    let (overflow, padded) = padded.split_at(padded.len() - digit_count);
    let first_digit_index = mask.iter().position(Option::is_none)?;
    let (mut text, mut padded) = (String::new(), padded.chars());
    for (index, literal) in mask.into_iter().enumerate() {
        text.extend((index == first_digit_index).then_some(overflow));
        text.extend(literal.or_else(|| padded.next()));
    }
    Some(text)
}

/// The float and format code that [`format_number`] turns into `text`, if there are any.
pub(super) fn encode_number(text: &str) -> Option<(f64, String)> {
    let value = text.parse::<f64>().ok().filter(|it| it.is_finite())?;
    let digits = text.trim_matches(['-', '0', '.']).bytes();
    let decimal_count = text.split_once('.').map_or(0, |(_, it)| it.len());
    if digits.filter(u8::is_ascii_digit).count() > MAX_SIGNIFICANT_DIGITS || decimal_count > 30 {
        return None;
    }
    let is_long = text.len() > MAX_GENERAL_LENGTH;
    let format_code = match decimal_count {
        0 if is_long => "0".to_owned(),
        1.. if is_long || text.ends_with('0') => format!("0.{}", "0".repeat(decimal_count)),
        _ => String::new(),
    };
    (text != "-0" && format_number(value, &format_code) == text).then_some((value, format_code))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_format_code_pads_a_number_and_never_rounds_it() {
        for (value, format_code, expected) in [
            (42.0, "General", "42"),
            (42.0, "00000", "00042"),
            (123_456.0, "0000", "123456"),
            (1_234_567.0, "000-00-0000", "001-23-4567"),
            (7.0, r#""INV-"0000"#, "INV-0007"),
            (7.0, r"\A\-000", "A-007"),
            (-7.0, "000", "-7"),
            (6.5, "0.00", "6.50"),
            (6.125, "0.00", "6.125"),
            (1234.5, "$#,##0.00", "1234.5"),
            (0.1 + 0.2, "General", "0.3"),
            (1_234_567_890_123_456.0, "General", "1234567890123456"),
        ] {
            assert_eq!(format_number(value, format_code), expected);
        }
    }

    #[test]
    fn only_a_text_that_is_read_back_unchanged_is_a_number() {
        for text in ["0", "-12", "6.50", "0.001", "123456789012345", "100.00"] {
            assert!(encode_number(text).is_some(), "{text}");
        }
        for text in [
            "007",
            "+1",
            "1e5",
            " 1",
            "1.",
            "NaN",
            "-0",
            "1234567890123456",
        ] {
            assert_eq!(encode_number(text), None, "{text}");
        }
    }
}
