//! Classifies a field by its name, in English or Chinese.

use crate::split_camel_case;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FieldCategory {
    Status,
    Money,
    Date,
    /// A time read from a system clock.
    Timestamp,
    /// An id or a hash, which a program generates.
    Identifier,
    Confidence,
    Version,
}

/// In both languages the last word of a name determines its category. The first match wins.
const SUFFIXES: &[(FieldCategory, &str)] = &[
    (
        FieldCategory::Timestamp,
        "timestamp, created at, updated at, modified at, generated at, 时间戳, 创建时间, 更新时间",
    ),
    (
        FieldCategory::Confidence,
        "confidence, confidence score, confidence level, certainty, 置信度, 可信度, 把握",
    ),
    (FieldCategory::Version, "version, 版本, 版本号"),
    (
        FieldCategory::Identifier,
        "id, uuid, guid, hash, checksum, digest, sha, md, nonce, 哈希, 哈希值, 校验和",
    ),
    (
        FieldCategory::Status,
        "status, type, kind, category, priority, severity, sentiment, level, intent, stage, verdict, decision, \
         状态, 类型, 类别, 分类, 优先级, 级别, 等级, 情感, 意图",
    ),
    (
        FieldCategory::Money,
        "price, cost, amount, total, subtotal, fee, tax, salary, balance, budget, revenue, usd, eur, cny, dollars, \
         价格, 金额, 单价, 总价, 费用, 总额, 合计, 余额, 工资",
    ),
    (
        FieldCategory::Date,
        "date, datetime, deadline, birthday, dob, date of birth, ed at, 日期, 生日",
    ),
];

pub(super) fn classify_name(name: &str) -> Option<FieldCategory> {
    let words = normalize_name(name);
    let has_suffix = |suffix: &str| match words.strip_suffix(suffix) {
        // `ed at` ends any past participle, as in `shipped_at`.
        Some(rest) => {
            rest.is_empty() || rest.ends_with(' ') || !suffix.is_ascii() || suffix == "ed at"
        }
        None => false,
    };
    SUFFIXES
        .iter()
        .find(|(_, suffixes)| suffixes.split(", ").any(has_suffix))
        .map(|(category, _)| *category)
}

/// The words of `camelCase`, `snake_case` and the like, in lower case and without digits.
fn normalize_name(name: &str) -> String {
    let words = split_camel_case(name, |left, right| !left.is_ascii() && right.is_ascii())
        .flat_map(|part| part.split(|c: char| !c.is_alphabetic()))
        .filter(|word| !word.is_empty());
    Vec::from_iter(words).join(" ").to_lowercase()
}
