//! Tokenization of a shell command line, sufficient to find the files that it names.

use std::env;

/// A token of a command line.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Token {
    /// A word with its quotes removed, and its variables unexpanded.
    Word(String),
    /// One of `|`, `&`, `;`, `(`, `)` and newline, after which a command starts.
    Separator(char),
    /// `<`: the next word is an input file.
    Input,
    /// `>`, `>>` or `>&`, with any file descriptor: the next word is an output.
    Output,
}

/// Splits `line` into tokens, and drops comments.
pub(crate) fn split_tokens(line: &str) -> Vec<Token> {
    let (mut tokens, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut characters = line.chars().peekable();
    while let Some(character) = characters.next() {
        match (quote, character) {
            (Some(opening), _) if opening == character => quote = None,
            (None | Some('"'), '\\') => {
                let is_escapable = |next: &char| quote.is_none() || "\"\\$`\n".contains(*next);
                match characters.next_if(is_escapable) {
                    Some('\n') => {}
                    escaped => word.get_or_insert_default().push(escaped.unwrap_or('\\')),
                }
            }
            (None, '\'' | '"') => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            (None, '#') if word.is_none() => {
                while characters.next_if(|&next| next != '\n').is_some() {}
            }
            (None, '>') => {
                let is_descriptor = |word: &String| word.bytes().all(|byte| byte.is_ascii_digit());
                tokens.extend(word.take().filter(|word| !is_descriptor(word)).map(Token::Word));
                characters.next_if(|&next| ">&|".contains(next));
                tokens.push(Token::Output);
            }
            (None, ' ' | '\t' | '<' | '|' | '&' | ';' | '(' | ')' | '\n') => {
                tokens.extend(word.take().map(Token::Word));
                match character {
                    ' ' | '\t' => {}
                    '<' => tokens.push(Token::Input),
                    _ => tokens.push(Token::Separator(character)),
                }
            }
            _ => word.get_or_insert_default().push(character),
        }
    }
    tokens.extend(word.map(Token::Word));
    tokens
}

/// Expands a leading `~/`, and each `$NAME` or `${NAME}`, in `word`.
pub(crate) fn expand_variables(word: &str) -> String {
    let word = word.strip_prefix("~/").map_or(word.into(), |rest| format!("$HOME/{rest}"));
    let mut parts = word.split('$');
    let mut expanded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let braced = part.strip_prefix('{').and_then(|inner| inner.split_once('}'));
        let name_end = part.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let (name, rest) = braced.unwrap_or(part.split_at(name_end.unwrap_or(part.len())));
        expanded += &env::var(name).unwrap_or_default();
        expanded += rest;
    }
    expanded
}
