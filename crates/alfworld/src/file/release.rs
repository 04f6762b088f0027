//! Identifies the released ALFWorld domains and grammars.
//!
//! The engine hard-codes the rules and text templates, so it must reject any others. Released
//! texts are identified by digests that exclude the formatting that the reference ignores.

use sha2::{Digest, Sha256};

use super::{grammar::tokenize_grammar, tokens::Tokens};
use crate::{Cause, Wording, wording::TASK_PREFIX};

/// The settings determined by a game's domain and grammar.
pub(super) struct Release {
    pub wording: Wording,
    pub help: Option<String>,
    pub task: String,
    /// Whether a `SinkType` receptacle cleans, as a `SinkBasinType` always does.
    pub plain_sinks_clean: bool,
}

struct Domain {
    digest: &'static str,
    has_help: bool,
    plain_sinks_clean: bool,
}

/// The domains of the downloads, then those of the Python packages, used by `alfworld-generate`.
const DOMAINS: [Domain; 4] = [
    Domain {
        digest: "943e403d075ef2d39005065203bb0233b35e8dcdc5e68908ba52c16ceeace301",
        has_help: true,
        plain_sinks_clean: true,
    },
    Domain {
        digest: "ae33c5e00eb9978c866fba8506911c78935e884c9dcf937d794a37e39362857b",
        has_help: false,
        plain_sinks_clean: true,
    },
    Domain {
        digest: "cc97f563f11392d2baa8d05b29a011f796818738d11131c15865575e1728c314",
        has_help: true,
        plain_sinks_clean: false,
    },
    Domain {
        digest: "32c23402b03284f0878f2c0232299d65901bf7b83bdeeeb96b1d2ac5e74b28a4",
        has_help: false,
        plain_sinks_clean: false,
    },
];

/// The grammars of the current download and the current package, then their shared legacy grammar.
const GRAMMARS: [(&str, Wording); 3] = [
    ("8107af99dd6c49236d6dff89cb4e43e53ed7605cf6535f098f20a6c03b453649", Wording::Current),
    ("154ef400bca14b746a2c5ba361eed2ee8f7ce1bf76eb17075a4516172d7fd37b", Wording::Current),
    ("1c729ace8e5297e9273d67674c7373ff11327af3ffe08b3b2c1546790a4715f8", Wording::Legacy),
];

const HELP_PREFIX: &str = "Available commands:";
/// Official tasks have about ten words. A learner crosses each word with every command.
const MAX_TASK_BYTES: usize = 1000;

pub(super) fn identify_release(mut domain: String, grammar: &str) -> Result<Release, Cause> {
    let digest = compute_digest(Tokens::new(&mut domain));
    let domain = DOMAINS.iter().find(|known| known.digest == digest).ok_or(Cause::EditedDomain)?;

    let Grammar { digest, task, help } = parse_grammar(grammar);
    let task = validate_task_text(task.ok_or(Cause::EditedGrammar)?)?;
    let &(_, wording) =
        GRAMMARS.iter().find(|(known, _)| *known == digest).ok_or(Cause::EditedGrammar)?;

    let help = match (domain.has_help, help) {
        (true, Some(help)) => Some(help.replace("\\n", "\n").replace("\r\n", "\n")),
        (true, None) => return Err(Cause::MixedReleases),
        (false, _) => None,
    };
    Ok(Release { wording, help, task, plain_sinks_clean: domain.plain_sinks_clean })
}

/// Validates `text` as the task sentence, the only part of a grammar that may be edited.
fn validate_task_text(text: &str) -> Result<String, Cause> {
    if text.len() > MAX_TASK_BYTES {
        return Err(Cause::TooLarge { what: "bytes in its task sentence", limit: MAX_TASK_BYTES });
    }
    let markup = text.chars().find(|&c| c.is_control() || "\\;|<>[]#{}".contains(c));
    markup.map_or_else(|| Ok(text.to_owned()), |markup| Err(Cause::TaskMarkup(markup)))
}

/// The digest of a grammar, and the strings that the engine reads from it.
struct Grammar<'a> {
    digest: String,
    task: Option<&'a str>,
    help: Option<&'a str>,
}

/// Computes the digest of `text` without its task sentence, comments and layout. Whitespace in a
/// string is kept if the engine hard-codes that string as part of an observation or a command.
fn parse_grammar(text: &str) -> Grammar<'_> {
    let (mut task, mut help) = (None, None);
    let mut parts = Vec::new();
    for token in tokenize_grammar(text) {
        let string = token.strip_circumfix('"', '"').unwrap_or_default();
        if let Some(sentence) = string.strip_prefix(TASK_PREFIX) {
            task = Some(sentence);
            parts.push(TASK_PREFIX);
        } else if let Some(offset) = string.find(HELP_PREFIX) {
            help = Some(&string[offset..]);
            parts.extend(string.split_whitespace());
        } else if parts.ends_with(&["\"condition\"", ":"]) && !string.contains('#') {
            parts.extend(tokenize_grammar(string));
        } else {
            parts.push(token);
        }
    }
    Grammar { digest: compute_digest(parts.into_iter()), task, help }
}

fn compute_digest<'a>(parts: impl Iterator<Item = &'a str>) -> String {
    let text: String = parts.flat_map(|part| [part, "\n"]).collect();
    base16ct::lower::encode_string(&Sha256::digest(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rejects_oversized_task_text_and_markup() {
        let get_error = |text: &str| validate_task_text(text).unwrap_err();
        assert!(validate_task_text(&"a".repeat(MAX_TASK_BYTES)).is_ok());
        insta::assert_snapshot!(get_error(&"a".repeat(MAX_TASK_BYTES + 1)), @"the game has more than 1000 bytes in its task sentence, which is the limit");
        assert!(matches!(get_error("find a #thing#."), Cause::TaskMarkup('#')));
    }
}
