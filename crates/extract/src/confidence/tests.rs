use serde_json::{Value, json};

use super::*;
use crate::grounding::{Absence, Slot};

fn create_slot(pointer: &str, absence: Absence, json: &str, likelihood: f32) -> Slot {
    let candidate = json!({"json": json, "presence": -0.01, "likelihood": likelihood,
        "is_later_item": false, "support": "span", "spans": [], "derived_rate": 0.1});
    Slot {
        pointer: pointer.to_owned(),
        range: 0..1,
        absence: Some(absence),
        candidates: vec![serde_json::from_value(candidate).unwrap()],
        is_filled: true,
    }
}

/// The model wrote `["a", "b", "c"]` and a city, and the revision removed `"b"` and the city.
fn create_revised_value() -> (Value, Vec<Claim>) {
    let slots = [
        create_slot("/tags/0", Absence::OmittedItem, r#""a""#, -0.7),
        create_slot("/tags/1", Absence::OmittedItem, r#""b""#, -5.0),
        create_slot("/tags/2", Absence::OmittedItem, r#""c""#, -0.01),
        create_slot("/city", Absence::Null, r#""Nice""#, -3.0),
    ];
    let decisions = Decisions {
        chosen: vec![Some(0), None, Some(0), None],
        absences: vec![("/tags/3".to_owned(), 0.9), ("/city".to_owned(), 0.01)],
        ..Decisions::default()
    };
    let value = json!({"tags": ["a", "c"], "city": null, "meta": {"version": 1}});
    let claims = list_claims(&value, &slots, &decisions);
    (value, claims)
}

#[test]
fn pointers_are_those_of_the_revised_value_and_containers_multiply() {
    let (value, claims) = create_revised_value();
    let confidence = Confidence::new(&value, &claims, &Scale::default());
    let line = json!(confidence);
    assert_eq!(
        Vec::from_iter(line.as_object().unwrap().keys()),
        ["", "/tags", "/tags/0", "/tags/1", "/city", "/meta/version"]
    );
    let get = |pointer| confidence.get(pointer).unwrap();
    assert!(get("/tags/1") > get("/tags/0"), "{line}");
    assert!(get("/tags") < get("/tags/0") * get("/tags/1"), "{line}");
    assert!(get("/city") < 1.0 && get("/meta/version") == 1.0, "{line}");
    assert!(
        (get("") - get("/tags") * get("/city")).abs() < 0.002,
        "{line}"
    );
}

#[test]
fn claims_are_checked_against_a_label_in_any_order_and_case() {
    let (value, claims) = create_revised_value();
    let check =
        |expected: Value| Vec::from_iter(claims.iter().map(|it| it.is_correct(&value, &expected)));
    // The list's end, its two items, and the null.
    assert_eq!(check(json!({"tags": ["C", "a"], "city": null})), [true; 4]);
    assert_eq!(
        check(json!({"tags": ["b", "c"], "city": "Nice"})),
        [false, false, true, false]
    );
}

#[test]
fn a_fitted_scale_gives_the_observed_frequency() {
    let (value, claims) = create_revised_value();
    for correct_count in [20, 90] {
        let observations =
            Vec::from_iter((0..100).map(|it| (claims[2].clone(), it < correct_count)));
        let scale = Scale::fit_to_task(&observations);
        let stored: Scale = serde_json::from_str(&json!(scale).to_string()).unwrap();
        assert_eq!(stored, scale);
        let actual = Confidence::new(&value, &claims, &scale)
            .get("/tags/1")
            .unwrap();
        assert!(
            (actual - f64::from(correct_count) / 100.0).abs() < 0.02,
            "{actual}"
        );
    }
}
