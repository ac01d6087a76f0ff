//! Separates Bazel's flags from bzlgen's own on the command line.
//!
//! Bazel's `query` has some 500 flags, and their order matters, since `--config` expands in place.
//! So clap does not parse them. It gets each as the value of one hidden flag, and they are resolved
//! together with the rc files.

use std::ffi::OsString;

use clap::{Arg, ArgMatches, Command};

use super::flags::{Setting, is_starlark_flag};
use crate::model::FlagKind;

const CARRIER: &str = "bazel-flag";

/// The flags that `--help` lists, each with the name of its value unless it is a switch.
#[rustfmt::skip]
const LISTED: [(&str, Option<&str>, &str); 16] = [
    ("output", Some("FORMAT"), "label, label_kind, package, location, minrank, maxrank, graph, build, jsonl, xml, proto, streamed_proto or streamed_jsonproto [default: label]"),
    ("output_file", Some("FILE"), "Write to FILE in place of standard output"),
    ("query_file", Some("FILE"), "Read the query from FILE"),
    ("config", Some("NAME"), "Apply a config of the rc files; may repeat"),
    ("keep_going", None, "Print what can be worked out despite errors, and exit with 3"),
    ("implicit_deps", None, "Count defaults, private attributes, aspects and toolchain types [default: on]"),
    ("tool_deps", None, "Count what is built for the execution platform [default: on]"),
    ("nodep_deps", None, "Count the package groups in a rule's visibility [default: on]"),
    ("universe_scope", Some("PATTERNS"), "Patterns, separated by commas, whose dependencies are all that the query follows"),
    ("infer_universe_scope", None, "Take the query's own patterns as --universe_scope"),
    ("strict_test_suite", None, "Refuse a suite that lists something other than a test"),
    ("order_output", Some("ORDER"), "`deps` and `full` print each target before its dependencies; `auto` and `no` sort by label"),
    ("graph:factored", None, "Give targets with the same edges one box [default: on]"),
    ("relative_locations", None, "Print paths from the repository's root"),
    ("consistent_labels", None, "Print canonical repository names"),
    ("null", None, "End each line with a NUL byte"),
];

/// Bazel's flags on the command line, in order, each as one word.
pub(super) struct BazelFlags(pub(super) Vec<String>);

impl clap::Args for BazelFlags {
    fn augment_args(command: Command) -> Command {
        let listed = LISTED.map(|(name, value, help)| {
            let short = match name {
                "keep_going" => Some('k'),
                "output_file" => Some('o'),
                _ => None,
            };
            let arg = Arg::new(name).long(name).short(short).help(help);
            match value {
                Some(value) => arg.value_name(value),
                None => arg.action(clap::ArgAction::SetTrue),
            }
        });
        let carrier = Arg::new(CARRIER).long(CARRIER).hide(true);
        (command.args(listed)).arg(carrier.action(clap::ArgAction::Append))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for BazelFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let carried = matches.get_many::<String>(CARRIER).into_iter().flatten();
        let mut flags: Vec<String> = carried.cloned().collect();
        // Clap parses only the spellings that Bazel lacks, such as `-o FILE` and `-ko FILE`.
        if matches.get_flag("keep_going") {
            flags.push("--keep_going".to_owned());
        }
        let file = matches.get_one::<String>("output_file");
        flags.extend(file.map(|file| format!("--output_file={file}")));
        Ok(Self(flags))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

/// Wraps each of Bazel's flags for clap. `command` is the definition of `query`.
pub(in crate::cli) fn respelled(arguments: Vec<OsString>, command: &Command) -> Vec<OsString> {
    let mut words = arguments.into_iter();
    let mut respelled = Vec::new();
    while let Some(word) = words.next() {
        if word == "--" {
            respelled.push(word);
            respelled.extend(words);
            break;
        }
        let next = words.as_slice().first().and_then(|it| it.to_str());
        match word.to_str().and_then(|it| bazel_flag(it, next, command)) {
            Some((flag, takes_next)) => {
                respelled.push(format!("--{CARRIER}={flag}").into());
                if takes_next {
                    words.next();
                }
            }
            None => respelled.push(word),
        }
    }
    respelled
}

/// Spells one of Bazel's flags as one word, and says whether `next` was its value. Any other word
/// is left to clap.
fn bazel_flag(word: &str, next: Option<&str>, command: &Command) -> Option<(String, bool)> {
    let word = match word {
        "--keep-going" => "--keep_going",
        // Bazel fetches unless told not to. For bzlgen this flag is what allows it.
        "--fetch" => return None,
        _ => word,
    };
    let is_short = |text: &&str| text.trim_end_matches('-').len() == 1;
    let text = (word.strip_prefix("--")).or_else(|| word.strip_prefix('-').filter(is_short))?;
    let (name, value) = match text.split_once('=') {
        Some((name, value)) => (name, Some(value)),
        None => (text, None),
    };
    if is_starlark_flag(name) {
        return Some((word.to_owned(), false));
    }
    let Some(Setting { flag, .. }) = Setting::read(name, value) else {
        // It may be an alias that an rc file gives to a build setting.
        let is_own = name == "help" || name.len() == 1 || has_flag(command, name).is_some();
        return (!is_own).then(|| (word.to_owned(), false));
    };
    match (flag.kind, value) {
        (FlagKind::Valued, _) if is_shared(name, value.or(next), command) => None,
        (FlagKind::Valued, None) => Some((format!("--{name}={}", next?), true)),
        _ => Some((format!("--{text}"), false)),
    }
}

/// Whether every command has this flag, so that it is read as they read it. Only Bazel's own
/// reading knows `%workspace%`, and an empty value that cancels an earlier one.
fn is_shared(name: &str, value: Option<&str>, command: &Command) -> bool {
    let needs_bazel = |value: &str| value.contains("%workspace%") || value.ends_with('=');
    has_flag(command, name).is_some_and(Arg::is_global_set) && !value.is_some_and(needs_bazel)
}

fn has_flag<'a>(command: &'a Command, name: &str) -> Option<&'a Arg> {
    command.get_arguments().find(|arg| {
        arg.get_long() == Some(name) || arg.get_all_aliases().unwrap_or_default().contains(&name)
    })
}
