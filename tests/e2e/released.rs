//! What users stored with each release still opens, and that release's commands still answer alike.

use serde_json::{Map, Value};

use crate::sandbox::{Run, Sandbox, project};

/// A later release may word a cause differently, and may know a result exactly.
const FREE_KEYS: [&str; 2] = ["cause", "status"];
/// The changelog has the upgrade step for each of these.
const REMOVED_KEYS: [&str; 1] = ["approximate"];

/// Whether `new` says all that `old` said. An object may gain keys.
fn holds(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => old.iter().all(|(key, old)| {
            let is_kept = |new| FREE_KEYS.contains(&key.as_str()) || holds(old, new);
            REMOVED_KEYS.contains(&key.as_str()) || new.get(key).is_some_and(is_kept)
        }),
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| holds(old, new))
        }
        _ => old == new,
    }
}

/// Output is recorded as one JSON value, as a list of JSON lines, or else as text.
fn parsed(output: &str) -> Value {
    let by_line = || output.lines().map(serde_json::from_str::<Value>).collect();
    let value = serde_json::from_str(output).or_else(|_| by_line());
    value.unwrap_or_else(|_| output.into())
}

fn still_works(release: &str) {
    let folder = format!("testdata/released/{release}");
    let sandbox = Sandbox::copy_of(&format!("{folder}/workspace"));
    Run::of(sandbox.command("git").args(["init", "--quiet"])).success();
    let text = std::fs::read_to_string(project().join(folder).join("recorded.json")).unwrap();
    let recorded: Map<String, Value> = serde_json::from_str(&text).unwrap();
    assert!(!recorded.is_empty());
    for (command, old) in recorded {
        let words = shlex::split(command.trim_start_matches('~')).unwrap();
        let run = sandbox.bzlgen(&words.iter().map(String::as_str).collect::<Vec<_>>());
        assert_eq!(old["exit"], Value::from(run.code), "{command}\n{run}");
        // A command that starts with `~` is held only to its exit status.
        let is_alike = command.starts_with('~') || holds(&old["output"], &parsed(&run.stdout));
        assert!(is_alike, "{command} gave {}\n{run}", old["output"]);
    }
}

#[test]
fn release_d428a4f() {
    still_works("d428a4f");
}

#[test]
fn release_c8837de() {
    still_works("c8837de");
}
