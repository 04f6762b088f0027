//! Shared page elements: the document template, badges, captions and collapsible lists.

use maud::{DOCTYPE, Html, html};

/// Renders an HTML document whose Content Security Policy forbids scripts and external resources.
pub(crate) fn render_page(title: &str, body: &Html) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy"
                    content="default-src 'none'; style-src 'unsafe-inline'";
                title { (title) " · rungs" }
                style { (Html::from_already_escaped_const(include_str!("page.css"))) (Html::from_already_escaped_const(include_str!("plot/plot.css"))) }
            }
            body { main { (body) } }
        }
    };
    page.into_string() + "\n"
}

/// The display style of a status. Each has a distinct symbol and shape as well as a colour.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum StatusStyle {
    Success,
    Failure,
    Undecided,
    Higher,
    Lower,
    Neutral,
}

impl StatusStyle {
    pub(crate) fn css_class(self) -> &'static str {
        match self {
            Self::Success => "good",
            Self::Failure => "bad",
            Self::Undecided => "open",
            Self::Higher => "higher",
            Self::Lower => "lower",
            Self::Neutral => "plain",
        }
    }

    pub(crate) fn render_badge(self, label: &str) -> Html {
        html! { span.badge.(self.css_class()) { (label) } }
    }
}

/// Renders `sentence`, with backtick-delimited spans as `<code>` elements.
pub(crate) fn render_inline_code(sentence: &str) -> Html {
    let pieces: Vec<_> = sentence.split('`').collect();
    html! {
        @if pieces.len() % 2 == 0 { (sentence) } @else {
            @for (index, piece) in pieces.into_iter().enumerate() {
                @if index % 2 == 1 { code { (piece) } } @else { (piece) }
            }
        }
    }
}

/// Renders `plot` in a `<figure>` with `title` and `caption`.
pub(crate) fn render_figure(title: &str, caption: &str, plot: &Html) -> Html {
    html! { figure { figcaption { h3 { (title) } p.soft { (caption) } } (plot) } }
}

/// Renders a collapsed glossary of `terms`, followed by `extra`.
pub(crate) fn render_glossary(terms: &[(&str, &str)], extra: &Html) -> Html {
    html! {
        details.guide {
            summary { "How to read this page" }
            dl { @for (term, meaning) in terms { dt { (term) } dd { (meaning) } } }
            (extra)
        }
    }
}

/// Display limits for a long list.
#[derive(Clone, Copy)]
pub(crate) struct ListLimits {
    /// The maximum number of items that are initially visible.
    pub max_visible: usize,
    /// The maximum number of items rendered, including collapsed ones.
    pub max_rendered: usize,
    /// The name of the file that contains all items.
    pub file: &'static str,
}

impl ListLimits {
    /// Renders up to `max_rendered` items, collapsing those past `max_visible`; counts the rest.
    pub(crate) fn render_list<T>(self, items: &[T], render_items: impl Fn(&[T]) -> Html) -> Html {
        let (rendered, omitted) = items.split_at(items.len().min(self.max_rendered));
        let (visible, collapsed) = rendered.split_at(rendered.len().min(self.max_visible));
        html! {
            (render_items(visible))
            @if !collapsed.is_empty() {
                details.more { summary { "Show " (collapsed.len()) " more" } (render_items(collapsed)) }
            }
            @if !omitted.is_empty() {
                p.soft { "Another " (omitted.len()) " are in " (self.file) "." }
            }
        }
    }
}
