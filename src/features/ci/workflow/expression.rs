//! Fills in the `${{ }}` expressions whose values the files themselves give.

use super::yaml::{Node, Value};

/// The character that marks, within a text, a value that is known only when the workflow runs.
pub(in crate::features::ci) const UNKNOWN: char = '\u{fffd}';

/// GitHub's contexts, as far as they are known.
#[derive(Clone, Default)]
pub(super) struct Context {
    pub(super) matrix: Option<Node>,
    pub(super) inputs: Option<Node>,
    /// The environment variables. Those of the innermost scope come last.
    pub(super) env: Vec<(String, Node)>,
}

/// The expression inside `text`, if all of the text is one `${{ }}`.
pub(super) fn whole(text: &str) -> Option<&str> {
    let inner = text.trim().strip_prefix("${{")?.strip_suffix("}}")?;
    (!inner.contains("${{")).then(|| inner.trim())
}

/// The text that a value fills in, which is `UNKNOWN` unless the value is a known scalar.
pub(super) fn filling(node: Option<&Node>) -> String {
    match node.map(|node| &node.value) {
        Some(Value::Text(text)) => text.to_string(),
        Some(Value::Null) => String::new(),
        _ => UNKNOWN.to_string(),
    }
}

/// The value of a text that has been filled in, which is unknown if any part of the text is.
pub(super) fn filled_value(text: &str) -> Value {
    if text.contains(UNKNOWN) {
        Value::Unknown
    } else {
        Value::Text(text.into())
    }
}

impl Context {
    /// Adds the `env` of a workflow, job or step.
    pub(super) fn within(&self, node: &Node) -> Self {
        let mut inner = self.clone();
        for (name, value) in node.entries_at("env") {
            inner.env.push((name.clone(), self.evaluate(value)));
        }
        inner
    }

    pub(super) fn variable(&self, name: &str) -> Option<&Node> {
        Some(&self.env.iter().rfind(|(key, _)| key == name)?.1)
    }

    /// The node with its expressions filled in, placed where its value was written.
    pub(super) fn evaluate(&self, node: &Node) -> Node {
        match &node.value {
            Value::Text(text) => {
                if let Some(expression) = whole(text) {
                    let found = self.look_up(expression);
                    return found.unwrap_or_else(|| node.with(Value::Unknown));
                }
                let (filled, used) = self.fill(text);
                used.first().unwrap_or(node).with(filled_value(&filled))
            }
            Value::List(items) => {
                let items = items.iter().map(|item| self.evaluate(item));
                node.with(Value::List(items.collect()))
            }
            Value::Map(entries) => {
                let entries = entries.iter().map(|(k, v)| (k.clone(), self.evaluate(v)));
                node.with(Value::Map(entries.collect()))
            }
            Value::Null | Value::Unknown => node.clone(),
        }
    }

    /// The text with its expressions filled in, and the values that went into it.
    pub(super) fn fill(&self, mut text: &str) -> (String, Vec<Node>) {
        let mut filled = String::new();
        let mut used = Vec::new();
        while let Some((before, rest)) = text.split_once("${{")
            && let Some((expression, after)) = rest.split_once("}}")
        {
            filled += before;
            let node = self.look_up(expression.trim());
            filled += &filling(node.as_ref());
            used.extend(node);
            text = after;
        }
        (filled + text, used)
    }

    /// Follows a path such as `matrix.job_info.name` or `matrix['os']`. An absent key is null, as
    /// on GitHub.
    fn look_up(&self, expression: &str) -> Option<Node> {
        let path = expression.replace("['", ".").replace("']", "");
        if path.contains(|c: char| !c.is_alphanumeric() && !"_-.".contains(c)) {
            return None;
        }
        let mut keys = path.split('.');
        let root = match keys.next()? {
            "matrix" => self.matrix.as_ref(),
            "inputs" => self.inputs.as_ref(),
            "env" => self.variable(keys.next()?),
            _ => None,
        };
        Some(keys.fold(root?.clone(), |node, key| match node.get(key) {
            Some(inner) => inner.clone(),
            None if node.is_unknown() => node,
            None => node.with(Value::Null),
        }))
    }
}
