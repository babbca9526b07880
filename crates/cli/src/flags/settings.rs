//! The flags of [`Settings`]. Their types, defaults and ranges come from [`Setting`].

use clap::builder::PossibleValuesParser;
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use maskwright_extract::{Setting, SettingKind, Settings, format_time_zone};
use serde_json::Value;

// The groups of flags, as bits. A command takes a union of them.
/// Settings that the server takes from each request, and not from its flags.
const REQUEST: u8 = 1;
const COMPLETION: u8 = 2;
const MASK: u8 = 4;
const MACHINE: u8 = 8;
const DATES: u8 = 16;

pub type AllSettingFlags = SettingFlags<{ REQUEST | DATES | COMPLETION | MASK | MACHINE }>;
pub type ServerSettingFlags = SettingFlags<{ DATES | COMPLETION | MACHINE }>;
pub type DateFlags = SettingFlags<DATES>;
pub type MaskFlags = SettingFlags<MASK>;

/// The group, flag, value name and help text of each setting. The default is appended to a help
/// text that does not state one.
#[rustfmt::skip]
const FLAGS: &[(u8, &str, &str, &str)] = &[
    (REQUEST, "temperature", "T", "The sampling temperature; 0 is greedy"),
    (REQUEST, "top-p", "P", "Sample among the likeliest tokens with this total probability"),
    (REQUEST, "top-k", "N", "Sample among this many tokens; 0 is all"),
    (REQUEST, "seed", "N", "The seed for sampling"),
    (REQUEST, "today", "YYYY-MM-DD", "The current date, for rules and the prompt [default: the system's]"),
    (DATES, "date-order", "ORDER", "The order of the day, month and year in an ambiguous date such as 03/04/2021"),
    (DATES, "time-zone", "ZONE", "The zone of a date-time whose text gives none, as Asia/Shanghai or +08:00 [default: the system's]"),
    (COMPLETION, "max-tokens", "N", "The maximum tokens in a completion; a request to the server may set its own"),
    (COMPLETION, "retries", "N", "The maximum number of retries, each with the validation errors"),
    (COMPLETION, "think", "N", "Let a thinking model reason for up to N tokens first"),
    (COMPLETION, "accept-clipped", "", "Accept a value that a limit changed, and list its paths"),
    (COMPLETION, "no-grounding", "", "Do not penalize tokens that the text does not support"),
    (COMPLETION, "confidence", "", "Add the probability that each value, and the whole record, is correct"),
    (COMPLETION, "min-confidence", "P", "Stop a valid record whose confidence is under P at the stage low_confidence"),
    (MASK, "key-order", "KEY_ORDER", "The order of an object's keys"),
    (MASK, "extra-keys", "EXTRA_KEYS", "Keys that an object's schema neither names nor forbids"),
    (MASK, "whitespace", "WHITESPACE", "Whitespace between JSON tokens"),
    (MACHINE, "lora", "ADAPTER.gguf", "A LoRA adapter to apply to the model"),
    (MACHINE, "context-length", "N", "The maximum tokens in a prompt and its completion [default: the model's, if memory allows]"),
    (MACHINE, "threads", "N", "CPU threads [default: one for each core]"),
    (MACHINE, "parallel", "N", "The maximum concurrent sequences [default: chosen for the machine]"),
    (MACHINE, "gpu-layers", "N", "Layers to run on a GPU [default: all that fit]"),
    (MACHINE, "without", "OPTIMIZATION", "Optimizations to disable, to measure them or rule them out"),
];

/// The flags in the union `GROUPS`, parsed.
pub struct SettingFlags<const GROUPS: u8> {
    pub values: Settings,
    given_flags: Vec<&'static str>,
}

impl<const GROUPS: u8> SettingFlags<GROUPS> {
    /// Whether `flag` was on the command line.
    pub fn is_given(&self, flag: &str) -> bool {
        self.given_flags.contains(&flag)
    }

    fn list_flags() -> impl Iterator<Item = (u8, &'static str, &'static str, &'static str)> {
        (FLAGS.iter().copied()).filter(|(group, ..)| group & GROUPS != 0)
    }
}

impl<const GROUPS: u8> Args for SettingFlags<GROUPS> {
    fn augment_args(command: Command) -> Command {
        command.args(Self::list_flags().map(|(group, flag, value_name, help)| {
            let heading = match group {
                DATES => "Dates",
                MASK => "Mask",
                MACHINE => "Model and machine",
                _ => "Generation",
            };
            create_argument(flag, value_name, help).help_heading(heading)
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<const GROUPS: u8> FromArgMatches for SettingFlags<GROUPS> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut flags = SettingFlags {
            values: Settings::default(),
            given_flags: Vec::new(),
        };
        flags.update_from_arg_matches(matches)?;
        Ok(flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for (_, flag, ..) in Self::list_flags() {
            if matches.value_source(flag) != Some(ValueSource::CommandLine) {
                continue;
            }
            let setting = find_setting(flag);
            let text = if setting.kind == SettingKind::Boolean {
                (!setting.has_negated_flag()).to_string()
            } else {
                let values = matches.get_many::<String>(flag).into_iter().flatten();
                Vec::from_iter(values.map(String::as_str)).join(",")
            };
            (setting.set(&mut self.values, &text))
                .map_err(|error| clap::Error::raw(ErrorKind::InvalidValue, error))?;
            self.given_flags.push(flag);
        }
        Ok(())
    }
}

/// Names the time zone that applies when `--time-zone` is not given.
pub fn report_time_zone(settings: &Settings) {
    let name = format_time_zone(&settings.get_time_zone());
    let name = name.as_deref().unwrap_or("the system's zone");
    notice!("A time without a zone is read in {name}; --time-zone sets another");
}

fn find_setting(flag: &str) -> &'static Setting {
    let setting = Setting::ALL.iter().find(|it| it.get_flag() == flag);
    setting.expect("each row of FLAGS names a setting")
}

fn create_argument(flag: &'static str, value_name: &'static str, help: &'static str) -> Arg {
    let setting = find_setting(flag);
    let argument = Arg::new(flag).long(flag);
    let argument = argument.help(match format_default(setting) {
        Some(default) if !help.contains("[default:") => format!("{help} [default: {default}]"),
        _ => help.to_owned(),
    });
    let argument = match setting.kind {
        SettingKind::Boolean => return argument.action(ArgAction::SetTrue),
        SettingKind::List => argument.action(ArgAction::Append).value_delimiter(','),
        SettingKind::Integer | SettingKind::Float => argument.allow_negative_numbers(true),
        // A time zone may be an offset such as `-05:00`.
        SettingKind::String => argument.allow_hyphen_values(setting.name == "time_zone"),
    };
    let argument = argument.value_name(value_name);
    if !setting.choices.is_empty() {
        return argument.value_parser(PossibleValuesParser::new(setting.choices));
    }
    // Validated here too, so that clap reports the flag and the usage.
    argument.value_parser(move |text: &str| {
        (setting.set(&mut Settings::default(), text))
            .map(|()| text.to_owned())
            .map_err(|error| format!("expected {}", error.expected))
    })
}

fn format_default(setting: &Setting) -> Option<String> {
    match setting.get(&Settings::default()) {
        Value::String(text) => Some(text),
        value => value.as_f64().map(|number| number.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use maskwright_extract::Optimization;

    use super::*;

    #[test]
    fn every_setting_has_a_flag() {
        for flag in Setting::ALL.iter().map(Setting::get_flag) {
            assert!(FLAGS.iter().any(|row| row.1 == flag), "--{flag}");
        }
    }

    #[test]
    fn flags_of_each_kind_are_parsed() {
        let line = "decode --seed -1 --top-p .5 --no-grounding --accept-clipped \
                    --without drafts,custom-kernels --without shared-prefix";
        let command = AllSettingFlags::augment_args(Command::new("decode"));
        let flags = AllSettingFlags::from_arg_matches(&command.get_matches_from(line.split(' ')));
        let flags = flags.unwrap();
        assert!(flags.is_given("seed") && !flags.is_given("today"));
        let settings = flags.values;
        assert_eq!(settings.sampling.seed, u64::MAX);
        assert_eq!(settings.sampling.top_p, 0.5);
        assert!(!settings.grounding && settings.accept_clipped);
        assert_eq!(
            settings.without,
            [
                Optimization::Drafts,
                Optimization::CustomKernels,
                Optimization::SharedPrefix
            ]
        );
    }
}
