//! A tokenizer for twl2 grammars that skips whitespace and `#` comments outside strings.

const BLOCK_DELIMITER: &str = "\"\"\"";

/// Iterates over the words, punctuation characters and quoted strings of `text`. The JSON in a
/// triple-quoted block is tokenized too. A string token includes its quotes.
pub(super) fn tokenize_grammar(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = text.trim_start();
        while text.starts_with('#') {
            text = text.split_once('\n')?.1.trim_start();
        }
        let is_word_character = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let length = match text.chars().next()? {
            '"' if text.starts_with(BLOCK_DELIMITER) => Some(BLOCK_DELIMITER.len()),
            '"' => text[1..].find('"').map(|offset| offset + 2),
            c if is_word_character(c) => text.find(|c| !is_word_character(c)),
            c => Some(c.len_utf8()),
        };
        let token;
        (token, text) = text.split_at(length.unwrap_or(text.len()));
        Some(token)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn skips_comments_and_whitespace_only_outside_strings() {
        let text =
            "# a \"comment\r\naction go{ t :: \" #a#  b\"; \"\"\"\n # é\n[\"\"]\"\"\" é \"open";
        let tokens = Vec::from_iter(tokenize_grammar(text)).join("|");
        insta::assert_snapshot!(tokens, @r#"action|go|{|t|:|:|" #a#  b"|;|"""|[|""|]|"""|é|"open"#);
        assert_eq!(tokenize_grammar("a # no newline").count(), 1);
    }
}
