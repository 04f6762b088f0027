//! Stacked proportion bars.

use maud::{Html, html};

/// A fill style, with a distinct colour and pattern.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Fill {
    Correct,
    Abstained,
    Incorrect,
    /// The neutral category with this index.
    Category(usize),
}

impl Fill {
    fn format_css_class(self) -> String {
        match self {
            Self::Correct => "right".into(),
            Self::Abstained => "unsure".into(),
            Self::Incorrect => "wrong".into(),
            Self::Category(index) => format!("share s{}", index % 6),
        }
    }

    /// Renders a legend entry with a swatch of the fill and `label`.
    pub(crate) fn render_legend(self, label: &str) -> Html {
        html! { span.key { i.swatch.(self.format_css_class()) {} (label) } " " }
    }
}

/// Renders `parts`, each a fraction in [0, 1], as a stacked bar. Any remainder is left empty.
pub(crate) fn render_stacked_bar(parts: impl IntoIterator<Item = (Fill, f64)>) -> Html {
    html! {
        div.bar {
            @for (fill, fraction) in parts.into_iter().filter(|(_, fraction)| *fraction > 1e-12) {
                i.(fill.format_css_class()) style=(format!("width:{:.1}%", fraction * 100.0)) {}
            }
        }
    }
}
