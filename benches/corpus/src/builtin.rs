//! Cases that need no download. Their instances are generated from a fixed seed.

use std::sync::Arc;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::{Case, Instance, one_line};

const INSTANCES: usize = 20;

/// Lists are separated by `|`.
struct Language {
    set: &'static str,
    cities: &'static str,
    names: &'static str,
    phrases: &'static str,
    full_stop: &'static str,
    /// The keys of a support ticket, and its teams.
    ticket_keys: [&'static str; 4],
    teams: [&'static str; 3],
}

const ENGLISH: Language = Language {
    set: "english",
    cities: "Shanghai|Oslo|São Paulo|Lakeview Heights|Ho Chi Minh City|Zürich|Nairobi|St. John's",
    names: "The Copper Kettle|Blue Heron|Marigold|Luca's Table|Café Nord|The Old Mill|Saffron House",
    phrases: "The parcel arrived two days late|I was charged twice for one order|The app closes \
              when I open my cart|Please send the invoice again|The label says \"fragile\"|\
              Nobody answered the phone on Monday|My card ends in 4417|The lid is cracked",
    full_stop: ". ",
    ticket_keys: ["team", "summary", "details", "tags"],
    teams: ["billing", "shipping", "technical"],
};

const CHINESE: Language = Language {
    set: "chinese",
    cities: "上海|北京|乌鲁木齐|深圳|呼和浩特|齐齐哈尔|香港|亳州",
    names: "老街面馆|蜀香楼|江南春|鑫源饺子王|半日闲茶舍|粤海酒家|小林家常菜",
    phrases: "包裹晚了两天才送到|同一笔订单被扣了两次款|一打开购物车应用就闪退|请重新寄一份发票|\
              外箱上写着“易碎”|周一打客服电话没有人接|我的卡号尾数是4417|杯盖裂了😞",
    full_stop: "。",
    ticket_keys: ["部门", "摘要", "详情", "标签"],
    teams: ["账务", "物流", "技术支持"],
};

/// The city, restaurant, ticket and order cases, in English and in Chinese.
pub fn cases() -> Vec<Case> {
    let in_language = |language| [city, restaurant, ticket, order].map(|case| case(language));
    [&ENGLISH, &CHINESE]
        .into_iter()
        .flat_map(in_language)
        .collect()
}

fn case(
    language: &Language,
    name: &str,
    properties: Value,
    mut instance: impl FnMut(&mut Rng) -> Value,
) -> Case {
    let mut rng = Rng::with_seed(1);
    let instances = (0..INSTANCES).map(|_| Instance {
        valid: true,
        text: one_line(&instance(&mut rng).to_string()),
    });
    Case {
        set: language.set.to_owned(),
        name: name.to_owned(),
        schema: closed_object(properties).to_string(),
        config: Arc::default(),
        instances: instances.collect(),
    }
}

fn closed_object(properties: Value) -> Value {
    let required: Vec<_> = properties
        .as_object()
        .into_iter()
        .flat_map(|map| map.keys())
        .collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

fn pick(rng: &mut Rng, list: &'static str) -> &'static str {
    rng.choice(Vec::from_iter(list.split('|')))
        .unwrap_or_default()
}

fn pick_enum(rng: &mut Rng, schema: &Value) -> Option<Value> {
    rng.choice(schema["enum"].as_array()?).cloned()
}

fn city(language: &Language) -> Case {
    let properties = json!({"city": {"type": "string", "minLength": 1, "maxLength": 80}});
    case(
        language,
        "city",
        properties,
        |rng| json!({"city": pick(rng, language.cities)}),
    )
}

fn restaurant(language: &Language) -> Case {
    let properties = json!({
        "name": {"type": "string", "minLength": 1, "maxLength": 60},
        "venue": {"enum": ["coffee shop", "pub", "restaurant", null]},
        "cuisine": {"enum": ["Chinese", "English", "Fast food", "French", "Indian", "Italian", "Japanese", null]},
        "area": {"enum": ["city centre", "riverside", null]},
        "family_friendly": {"type": ["boolean", "null"]},
        "near": {"type": ["string", "null"], "maxLength": 60},
    });
    case(language, "restaurant", properties.clone(), |rng| {
        json!({
            "name": pick(rng, language.names),
            "venue": pick_enum(rng, &properties["venue"]),
            "cuisine": pick_enum(rng, &properties["cuisine"]),
            "area": pick_enum(rng, &properties["area"]),
            "family_friendly": rng.bool().then(|| rng.bool()),
            "near": rng.bool().then(|| pick(rng, language.names)),
        })
    })
}

fn ticket(language: &Language) -> Case {
    let [team, summary, details, tags] = language.ticket_keys;
    let properties = json!({
        team: {"enum": language.teams},
        summary: {"type": "string", "maxLength": 60},
        details: {"type": "string"},
        tags: {"type": "array", "items": {"type": "string", "minLength": 1}, "maxItems": 5},
    });
    case(language, "ticket", properties, |rng| {
        let sentences =
            (0..rng.usize(2..7)).flat_map(|_| [pick(rng, language.phrases), language.full_stop]);
        let text: String = sentences.collect();
        json!({
            team: rng.choice(language.teams),
            summary: pick(rng, language.phrases),
            details: text,
            tags: [pick(rng, language.cities), pick(rng, language.names)],
        })
    })
}

fn order(language: &Language) -> Case {
    let item = closed_object(json!({
        "shop": {"type": "string"},
        "quantity": {"type": "integer", "minimum": 1, "maximum": 500},
        "price": {"type": "number", "minimum": 0},
    }));
    let properties = json!({
        "number": {"type": "string", "pattern": "^[A-Z]{2}-[0-9]{6}$"},
        "date": {"type": "string", "format": "date"},
        "items": {"type": "array", "items": item, "minItems": 1},
    });
    case(language, "order", properties, |rng| {
        let items: Vec<_> = (0..rng.usize(1..5))
            .map(|_| {
                let price = f64::from(rng.u32(1..90_000)) / 100.0;
                json!({"shop": pick(rng, language.names), "quantity": rng.u32(1..=500), "price": price})
            })
            .collect();
        json!({
            "number": format!("{}{}-{:06}", rng.uppercase(), rng.uppercase(), rng.u32(..1_000_000)),
            "date": format!("2026-{:02}-{:02}", rng.u32(1..=12), rng.u32(1..=28)),
            "items": items,
        })
    })
}
