//! Parses a task description.

use rungs_packet::text_game::TaskKind;

/// The goal that a task description specifies. It contains no plan.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Task {
    /// The type of task.
    pub kind: TaskKind,
    /// The type of the object to take.
    pub object: String,
    /// The type of the destination receptacle, or of the object to use.
    pub target: String,
}

impl Task {
    /// Parses `text`. Returns `None` unless it matches one of ALFWorld's twelve templates.
    pub(crate) fn from_text(text: &str) -> Option<Self> {
        let tokens: Vec<&str> = text.trim_end_matches('.').split_whitespace().collect();
        let (kind, object, target) = match tokens[..] {
            ["put", "a", object, "in", target] | ["put", "some", object, "on", target] => {
                (TaskKind::Place, object, target)
            }
            ["put", "two", object, "in", target]
            | ["find", "two", object, "and", "put", "them", "in", target] => {
                (TaskKind::Two, object, target)
            }
            ["look", "at", object, "under", "the", target]
            | ["examine", "the", object, "with", "the", target] => (TaskKind::Look, object, target),
            ["put", "a", state, object, "in", target]
            | [state, "some", object, "and", "put", "it", "in", target] => match state {
                "clean" => (TaskKind::Clean, object, target),
                "hot" | "heat" => (TaskKind::Heat, object, target),
                "cool" => (TaskKind::Cool, object, target),
                _ => return None,
            },
            _ => return None,
        };
        Some(Self { kind, object: object.to_owned(), target: target.to_owned() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_equivalent_templates_and_rejects_unknown_ones() {
        let heat = Task { kind: TaskKind::Heat, object: "egg".into(), target: "fridge".into() };
        assert_eq!(Task::from_text("put a hot egg in fridge."), Some(heat.clone()));
        assert_eq!(Task::from_text("heat some egg and put it in fridge."), Some(heat));
        assert_eq!(Task::from_text("put a sliced egg in fridge."), None);
    }
}
