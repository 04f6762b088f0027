//! Time subscripts in column names, as in `s_t`, `obs_tp1`, `o_tm1` and `S(t+1)`.

/// The spellings of what follows `t`, each with its offset in steps.
const OFFSET_SPELLINGS: [(&str, i8); 12] = [
    ("+1", 1),
    (" + 1", 1),
    ("p1", 1),
    ("plus1", 1),
    ("_plus1", 1),
    ("_plus_1", 1),
    ("-1", -1),
    (" - 1", -1),
    ("m1", -1),
    ("minus1", -1),
    ("_minus1", -1),
    ("_minus_1", -1),
];

/// Returns `name` at time t and the offset of its subscript, if that is t + 1 or t - 1: `obs_t_0`
/// and 1 for `obs_tp1_0`. In brackets, a subscript must be the first word.
pub(super) fn split_time_offset(name: &str) -> Option<(String, i8)> {
    let bracket_index = name.find(['(', '[']).unwrap_or(name.len());
    let indices = name.match_indices(['t', 'T']).map(|(index, _)| index);
    indices
        .take_while(|&index| index <= bracket_index + 1)
        .filter(|&index| name[..index].ends_with(|character: char| !character.is_alphanumeric()))
        .find_map(|index| {
            let (head, rest) = name.split_at(index + 1);
            OFFSET_SPELLINGS.iter().find_map(|&(spelling, offset)| {
                let (text, tail) = rest.split_at_checked(spelling.len())?;
                (text.eq_ignore_ascii_case(spelling) && !tail.starts_with(char::is_alphanumeric))
                    .then(|| (format!("{head}{tail}"), offset))
            })
        })
}

/// Returns the offset of the subscript of `name`: 1, -1, or else 0.
pub(super) fn get_time_offset(name: &str) -> i8 {
    split_time_offset(name).map_or(0, |(_, offset)| offset)
}

/// Returns `name` at time t, if its subscript has `offset`.
pub(super) fn strip_time_offset(name: &str, offset: i8) -> Option<String> {
    let (base_name, actual_offset) = split_time_offset(name).unwrap_or((name.to_owned(), 0));
    (actual_offset == offset).then_some(base_name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_only_whole_subscripts() {
        assert_eq!(split_time_offset("state_tp1_0"), Some(("state_t_0".to_owned(), 1)));
        assert_eq!(split_time_offset("S_{T-1}"), Some(("S_{T}".to_owned(), -1)));
        assert_eq!(split_time_offset("s(t + 1)"), Some(("s(t)".to_owned(), 1)));
        for name in ["obs_t", "obs_t+10", "obs_atp1", "tp1", "obs_4[obs_t-1]", "é_té"] {
            assert_eq!(split_time_offset(name), None, "{name}");
        }
    }
}
