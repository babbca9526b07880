//! Access to a setting by its name, and the macro that declares the settings.

use serde_json::Value;

use super::Settings;
use super::value::SettingKind;

/// Generates [`Settings`], its `Default` and [`Setting::ALL`] from one declaration.
macro_rules! define_settings {
    (
        sampling {
            $($member:ident: $member_type:ty, $member_policy:ident $(, $member_range:expr)?;)*
        }
        named {
            $($(#[$doc:meta])* $name:ident: $type:ty = $default:expr, $policy:ident $(, $range:expr)?;)*
        }
        unnamed {
            $($(#[$unnamed_doc:meta])* $unnamed:ident: $unnamed_type:ty = $unnamed_default:expr;)*
        }
    ) => {
        /// How to load the model, mask, sample, validate and retry. A setting has the name of its
        /// flag and of its Python keyword argument. Construct it with `..Default::default()`.
        #[derive(Clone)]
        pub struct Settings {
            /// `temperature`, `top_p`, `top_k` and `seed`.
            pub sampling: Sampling,
            $($(#[$doc])* pub $name: $type,)*
            $($(#[$unnamed_doc])* pub $unnamed: $unnamed_type,)*
        }

        impl Default for Settings {
            fn default() -> Settings {
                // Exhaustive, so that a field of `Sampling` without a descriptor does not compile.
                let Sampling { $($member),* } = Sampling::default();
                Settings {
                    sampling: Sampling { $($member),* },
                    $($name: $default,)*
                    $($unnamed: $unnamed_default,)*
                }
            }
        }

        impl Setting {
            /// Every named setting, in the order of declaration.
            pub const ALL: &'static [Setting] = &[
                $(describe_field!($member, sampling.$member, $member_type, $member_policy $(, $member_range)?),)*
                $(describe_field!($name, $name, $type, $policy $(, $range)?),)*
            ];
        }
    };
}

macro_rules! describe_field {
    ($name:ident, $($path:ident).+, $type:ty, $policy:ident) => {
        describe_field!($name, $($path).+, $type, $policy, Range::UNBOUNDED)
    };
    ($name:ident, $($path:ident).+, $type:ty, $policy:ident, $range:expr) => {
        Setting {
            name: stringify!($name),
            kind: <$type>::KIND,
            choices: <$type>::CHOICES,
            resume_policy: ResumePolicy::$policy,
            type_description: <$type>::DESCRIPTION,
            range: $range,
            read_json: |settings| settings.$($path).+.to_json(),
            read_number: |settings| settings.$($path).+.to_number(),
            parse_into: |settings, text| {
                <$type>::parse_text(text).map(|value| settings.$($path).+ = value)
            },
        }
    };
}

/// Whether a setting may differ between a stored run and the run that continues it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ResumePolicy {
    /// It must not differ.
    Fixed,
    /// It may differ under `--retry-failed`, which would otherwise repeat the same failures.
    Retryable,
    /// It is not stored: it selects hardware or optimizations, or a file whose digest is stored.
    Unstored,
}

/// The inclusive bounds of a numeric setting.
#[derive(Clone, Copy, Debug)]
pub(super) struct Range {
    min: f64,
    max: f64,
}

impl Range {
    pub(super) const UNBOUNDED: Range = Range::between(f64::MIN, f64::MAX);

    pub(super) const fn at_least(min: f64) -> Range {
        Range::between(min, f64::MAX)
    }

    pub(super) const fn between(min: f64, max: f64) -> Range {
        Range { min, max }
    }
}

/// A value that has the wrong type for its setting, or is out of its range.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{name}: invalid value {value:?}; expected {expected}")]
pub struct SettingError {
    pub name: &'static str,
    pub value: String,
    /// The valid values, such as `a number from 0 to 1`.
    pub expected: String,
}

/// The descriptor of one field of [`Settings`], through which a frontend sets it by name.
///
/// ```
/// use maskwright_extract::{Setting, Settings};
///
/// let mut settings = Settings::default();
/// let top_p = Setting::find("top_p").unwrap();
/// top_p.set(&mut settings, "0.5")?;
/// assert_eq!(settings.sampling.top_p, 0.5);
/// assert!(top_p.set(&mut settings, "1.5").is_err());
/// # Ok::<(), maskwright_extract::SettingError>(())
/// ```
#[derive(Debug)]
pub struct Setting {
    /// The name of the field, and of the Python keyword argument.
    pub name: &'static str,
    pub kind: SettingKind,
    /// The valid values, or list items, if they are enumerable. Otherwise empty.
    pub choices: &'static [&'static str],
    pub(super) resume_policy: ResumePolicy,
    pub(super) type_description: &'static str,
    pub(super) range: Range,
    pub(super) read_json: fn(&Settings) -> Value,
    pub(super) read_number: fn(&Settings) -> Option<f64>,
    pub(super) parse_into: fn(&mut Settings, &str) -> Option<()>,
}

impl Setting {
    pub fn find(name: &str) -> Option<&'static Setting> {
        Setting::ALL.iter().find(|setting| setting.name == name)
    }

    pub fn get(&self, settings: &Settings) -> Value {
        (self.read_json)(settings)
    }

    /// Parses `text` into this field of `settings`, which is unchanged on an error.
    pub fn set(&self, settings: &mut Settings, text: &str) -> Result<(), SettingError> {
        let mut updated = settings.clone();
        if (self.parse_into)(&mut updated, text).is_none() || self.validate(&updated).is_err() {
            return Err(self.create_error(text));
        }
        *settings = updated;
        Ok(())
    }

    /// Whether this is a Boolean that defaults to true, whose flag is therefore `--no-NAME`.
    pub fn has_negated_flag(&self) -> bool {
        self.kind == SettingKind::Boolean && self.get(&Settings::default()) == true
    }

    /// The command-line flag, without its leading hyphens.
    pub fn get_flag(&self) -> String {
        let prefix = if self.has_negated_flag() { "no-" } else { "" };
        format!("{prefix}{}", self.name.replace('_', "-"))
    }

    /// The valid values, as a noun phrase for error messages.
    pub fn describe_values(&self) -> String {
        let noun = match self.kind {
            SettingKind::Integer => "an integer",
            _ => "a number",
        };
        match self.range {
            Range { min, max } if max < f64::MAX => format!("{noun} from {min} to {max}"),
            Range { min, .. } if min > f64::MIN => format!("{noun} of at least {min}"),
            _ if self.choices.is_empty() => self.type_description.to_owned(),
            _ => format!("{} {}", self.type_description, self.choices.join(", ")),
        }
    }

    pub(super) fn validate(&self, settings: &Settings) -> Result<(), SettingError> {
        match (self.read_number)(settings) {
            Some(number) if !(self.range.min..=self.range.max).contains(&number) => {
                Err(self.create_error(&number.to_string()))
            }
            _ => Ok(()),
        }
    }

    fn create_error(&self, value: &str) -> SettingError {
        SettingError {
            name: self.name,
            value: value.to_owned(),
            expected: self.describe_values(),
        }
    }
}
