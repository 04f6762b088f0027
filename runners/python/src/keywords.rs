//! Rewrites the command-line flags in a message as Python's keyword arguments.

/// Flags whose keyword is `True` unless a value is attached, as in `--sequences=false`.
const SWITCHES: &str = "allow-duplicates composer final higher-is-better lower-is-better resume \
                        same-scale sequences skip-missing skip-ragged";
/// Flags that take a number or a boolean.
const LITERAL_FLAGS: &str = "batch budget cumulative-reward discount gate-steps horizon interleaved \
                             keep level margin max-batch max-invalid min-success min-trigger power \
                             range reset-rows return-to-go steps task-count tolerance";
/// Flags that take text, or a list of texts.
const TEXT_FLAGS: &str = "action agent agents baseline candidate category cluster context \
                          continuous count dates decimal discrete done duration encoding episode \
                          extension gate header id ignore invalid labels late missing models \
                          next-observation observation out report reward rows score separator \
                          settings start step table time triggered";
/// Words that continue a sentence after a flag, and are therefore not its value.
const PROSE_WORDS: &str = "and applies apply belong cannot for has if is must needs of or requires \
                           specifies takes to with";

fn contains_word(words: &str, word: &str) -> bool {
    words.split(' ').any(|other| other == word)
}

/// Replaces each flag in `message` that has a keyword, such as `--cluster none` by `cluster="none"`.
/// Text in backticks is a name or a command, and is not changed.
pub(crate) fn replace_flags(message: &str) -> String {
    let (mut output, mut rest) = (String::new(), message);
    while let Some(index) = rest.find(['`', '-']) {
        output.push_str(&rest[..index]);
        rest = &rest[index..];
        let starts_word = output.chars().next_back().is_none_or(|c| c.is_whitespace() || c == '(');
        if starts_word && let Some((mut arguments, mut tail)) = parse_flag(rest) {
            while let Some((next, next_tail)) = tail.strip_prefix(' ').and_then(parse_flag) {
                (arguments, tail) = (format!("{arguments}, {next}"), next_tail);
            }
            output.extend(["`", &arguments, "`"]);
            rest = tail;
        } else {
            let quoted_length = rest.strip_prefix('`').and_then(|text| text.find('`'));
            let (unchanged, tail) = rest.split_at(quoted_length.map_or(1, |length| length + 2));
            output.push_str(unchanged);
            rest = tail;
        }
    }
    output + rest
}

/// Returns the keyword argument for the flag at the start of `text`, and the text after it.
fn parse_flag(text: &str) -> Option<(String, &str)> {
    let text = text.strip_prefix("--")?;
    let length = text.find(|c: char| !c.is_ascii_lowercase() && c != '-').unwrap_or(text.len());
    let (flag, rest) = text.split_at(length);
    let keyword = flag.replace('-', "_");
    if flag == "unpaired" {
        return Some(("paired=False".into(), rest));
    } else if contains_word(SWITCHES, flag) {
        let (value, rest) = rest.strip_prefix("=false").map_or(("True", rest), |r| ("False", r));
        return Some((format!("{keyword}={value}"), rest));
    }
    let is_literal = contains_word(LITERAL_FLAGS, flag);
    if !is_literal && !contains_word(TEXT_FLAGS, flag) {
        return None;
    }
    let (values, rest) = parse_values(rest).unwrap_or((Vec::new(), rest));
    let value = match &values[..] {
        [] => String::new(),
        [value] if is_literal => value.replace("true", "True").replace("false", "False"),
        [value] => format!("{value:?}"),
        values => format!("{values:?}"),
    };
    Some((format!("{keyword}={value}"), rest))
}

/// Returns the comma-separated values after the space that starts `text`, and the text after them.
/// Values may be quoted. Returns `None` if the sentence continues instead.
fn parse_values(text: &str) -> Option<(Vec<String>, &str)> {
    let text = text.strip_prefix([' ', '\n']).filter(|text| !text.starts_with(['-', '(']))?;
    let (mut values, mut value, mut quote, mut end) = (Vec::new(), String::new(), None, text.len());
    for (index, character) in text.char_indices() {
        let ends_word = text[index..].chars().nth(1).is_none_or(char::is_whitespace);
        match character {
            _ if quote == Some(character) => quote = None,
            _ if quote.is_some() => value.push(character),
            '\'' | '"' | '`' => quote = Some(character),
            _ if character.is_whitespace()
                || character == ')'
                || (ends_word && ",.;:".contains(character)) =>
            {
                end = index;
                break;
            }
            ',' => values.push(std::mem::take(&mut value)),
            _ => value.push(character),
        }
    }
    values.push(value);
    (end > 0 && !contains_word(PROSE_WORDS, &text[..end])).then(|| (values, &text[end..]))
}
