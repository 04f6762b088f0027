//! CSV export of a table of strings.

/// Formats `header` and `rows` as CSV, escaping cells against formula injection.
pub fn format_escaped_csv<const N: usize>(
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> Vec<u8> {
    write_csv(header, rows.map(|row| row.map(|cell| escape_formulas(&cell))))
}

pub(crate) fn write_csv<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Vec<u8> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in [header.map(str::to_owned)].into_iter().chain(rows) {
        writer.write_record(row).expect("writing to a `Vec` cannot fail");
    }
    writer.into_inner().expect("writing to a `Vec` cannot fail")
}

/// Inserts an apostrophe wherever a spreadsheet could parse a formula: at the start of `cell`,
/// and after any character that another CSV dialect treats as a delimiter.
pub(crate) fn escape_formulas(cell: &str) -> String {
    let escape_piece = |piece: &str| {
        let start = piece.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
        let is_formula = start.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        format!("{}{piece}", if is_formula { "'" } else { "" })
    };
    cell.split_inclusive([';', '\t', '\r', '\n']).map(escape_piece).collect()
}

#[cfg(test)]
mod tests {
    use super::{escape_formulas, format_escaped_csv};

    #[test]
    fn csv_quotes_and_escapes_cells() {
        let rows = [["=a,b", "1"].map(String::from)].into_iter();
        assert_eq!(format_escaped_csv(["game", "won"], rows), b"game,won\n\"'=a,b\",1\n");
    }

    #[test]
    fn escapes_formula_prefixes() {
        for formula in ["=1+1", "+1", "-1+1", "@SUM(A1)", "  =1+1", "＝1+1"] {
            assert_eq!(escape_formulas(formula), format!("'{formula}"));
        }
        assert_eq!(escape_formulas("a;=1+1;b"), "a;'=1+1;b");
        assert_eq!(escape_formulas("\t=1+1"), "\t'=1+1");
    }

    #[test]
    fn preserves_non_formula_text() {
        for name in ["", "active", "relic.margin=-0.1 batch=4", "scan-120", "a; b"] {
            assert_eq!(escape_formulas(name), name);
        }
    }
}
