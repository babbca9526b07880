//! Describes a value's limits, for prompts and for the messages about clipped values.

use maskwright_contract::counted;
use maskwright_core::ValueKind;
use maskwright_schema::{Keyword, Outline, Schema, Types, ValueId};

/// One description for each limit that `outline` puts on a value of type `kind`.
pub(crate) fn describe_limits(
    schema: &Schema,
    outline: &Outline<'_>,
    kind: ValueKind,
) -> Vec<String> {
    let number = |value: &ValueId| schema.text(*value);
    let mut limits = Vec::new();
    for keyword in outline.keywords() {
        use {Keyword::*, ValueKind as Kind};
        let limit = match (kind, keyword) {
            (Kind::String, MinLength(n)) => format!("at least {}", counted(*n, "character")),
            (Kind::String, MaxLength(n)) => format!("at most {}", counted(*n, "character")),
            (Kind::Array, MinItems(n)) => format!("at least {}", counted(*n, "item")),
            (Kind::Array, MaxItems(n)) => format!("at most {}", counted(*n, "item")),
            (Kind::Object, MinProperties(n)) => format!("at least {}", counted(*n, "key")),
            (Kind::Object, MaxProperties(n)) => format!("at most {}", counted(*n, "key")),
            (Kind::Number, Minimum(n)) => format!("at least {}", number(n)),
            (Kind::Number, Maximum(n)) => format!("at most {}", number(n)),
            (Kind::Number, ExclusiveMinimum(n)) => format!("above {}", number(n)),
            (Kind::Number, ExclusiveMaximum(n)) => format!("below {}", number(n)),
            (Kind::Number, MultipleOf(n)) => format!("a multiple of {}", number(n)),
            (Kind::Number, Type(types)) if types.0 & Types::NUMBER.0 == Types::INTEGER.0 => {
                "an integer".to_owned()
            }
            (Kind::Number | Kind::String, Enum(_) | Const(_)) => {
                "one of the listed values".to_owned()
            }
            (Kind::Number | Kind::String, Not(_)) => "none of the excluded values".to_owned(),
            (Kind::String, Pattern(pattern)) => format!("the pattern {}", schema.text(*pattern)),
            (Kind::String, Format(format)) => format!("the format {}", format.name()),
            _ => continue,
        };
        if !limits.contains(&limit) {
            limits.push(limit);
        }
    }
    limits
}
