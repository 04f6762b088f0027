//! The two command syntaxes of ALFWorld releases.

use std::fmt;

use serde::Serialize;

/// The text that precedes the task description in both releases.
pub(crate) const TASK_PREFIX: &str = "Your task is to: ";

/// The release whose command syntax and text templates a game uses.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Wording {
    /// ALFWorld 0.4 and later: `move mug 1 to desk 1`.
    Current,
    /// Before ALFWorld 0.4: `put mug 1 in/on desk 1`.
    Legacy,
}

impl Wording {
    /// Returns the verb and the preposition of the command that places an object.
    pub(crate) fn get_place_syntax(self) -> (&'static str, &'static str) {
        match self {
            Self::Current => ("move", "to"),
            Self::Legacy => ("put", "in/on"),
        }
    }

    fn get_other_release(self) -> Self {
        match self {
            Self::Current => Self::Legacy,
            Self::Legacy => Self::Current,
        }
    }

    /// Returns whether `command` tries to place an object with the other release's verb.
    pub(crate) fn is_other_release_command(self, command: &str) -> bool {
        let mut tokens = command.split(' ');
        // The object name must precede the preposition, which excludes "move to desk 1".
        tokens.next() == Some(self.get_other_release().get_place_syntax().0)
            && tokens.skip(1).any(|token| matches!(token, "to" | "in/on" | "in" | "on"))
    }
}

/// A warning that the agent places objects using another release's syntax, and so cannot win.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct WrongWording(pub(crate) Wording);

impl fmt::Display for WrongWording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (verb, preposition) = self.0.get_place_syntax();
        let received_verb = self.0.get_other_release().get_place_syntax().0;
        write!(
            f,
            "`{received_verb}` does nothing in this game, which expects `{verb} OBJECT {preposition} \
             RECEPTACLE`: ALFWorld 0.4 renamed `put ... in/on` to `move ... to`"
        )
    }
}
