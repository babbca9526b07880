//! Converts the keyword arguments of `maskwright.Extractor` to [`Settings`].

use maskwright_extract::{Setting, SettingKind, Settings};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::error::OrRaise;

/// `arguments` maps the name of every setting to its value, or to `None` for the default.
pub fn read_settings(arguments: &Bound<PyAny>) -> PyResult<Settings> {
    let mut settings = Settings::default();
    for setting in Setting::ALL {
        let value = arguments.get_item(setting.name)?;
        if value.is_none() {
            continue;
        }
        let text = format_value(&value, setting.kind).map_err(|_| {
            let (name, expected) = (setting.name, setting.describe_values());
            PyTypeError::new_err(format!(
                "{name}: invalid value {value:?}; expected {expected}"
            ))
        })?;
        setting
            .set(&mut settings, &text)
            .or_raise::<PyValueError>()?;
    }
    Ok(settings)
}

/// The text that [`Setting::set`] parses. Fails if `value` is not of this `kind`.
fn format_value(value: &Bound<PyAny>, kind: SettingKind) -> PyResult<String> {
    let date_type = value.py().import("datetime")?.getattr("date")?;
    let zone_type = value.py().import("zoneinfo")?.getattr("ZoneInfo")?;
    Ok(match kind {
        SettingKind::Boolean => value.extract::<bool>()?.to_string(),
        SettingKind::Integer => value.extract::<i128>()?.to_string(),
        SettingKind::Float => value.extract::<f64>()?.to_string(),
        // The method of `date` omits the time of a `datetime`.
        SettingKind::String if value.is_instance(&date_type)? => {
            date_type.call_method1("isoformat", (value,))?.extract()?
        }
        SettingKind::String if value.is_instance(&zone_type)? => value.getattr("key")?.extract()?,
        // It returns a string unchanged.
        SettingKind::String => value
            .py()
            .import("os")?
            .call_method1("fspath", (value,))?
            .extract()?,
        SettingKind::List => match value.extract::<String>() {
            Ok(item) => item,
            Err(_) => value.extract::<Vec<String>>()?.join(","),
        },
    })
}
