//! Parsing of dates, times of day and durations in common formats, as seconds.

use jiff::civil::Date;
use jiff::fmt::temporal::Pieces;

use crate::options::DateOrder;

/// The seconds in a day.
pub const SECONDS_PER_DAY: f64 = 86_400.0;
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// Parses `text` as seconds: since 1970 for a date, since midnight for a time of day, or the length
/// of a duration such as `2 days 00:00:01.5`. A time without an offset gets no zone conversion.
pub(super) fn parse_seconds(text: &str, order: DateOrder) -> Option<f64> {
    if let Some(seconds) = parse_iso_8601(text) {
        return Some(seconds);
    }
    // Trying even one `strptime` format takes longer than these parsers, which cover many.
    if let Some((days, rest)) = parse_date(text, order).or_else(|| parse_duration_days(text)) {
        let rest = rest.trim_start_matches(['T', 't', ' ', ',', '_']);
        return Some(
            days * SECONDS_PER_DAY + if rest.is_empty() { 0.0 } else { parse_time_of_day(rest)? },
        );
    }
    parse_time_of_day(text)
}

/// Parses an ISO 8601 date, with an optional time and offset, as seconds since 1970.
fn parse_iso_8601(text: &str) -> Option<f64> {
    // Eight digits alone are a number, although they may also be a date.
    let has_separator =
        matches!(text.as_bytes(), [_, _, _, _, b'-', ..] | [_, _, _, _, _, _, _, _, b'T', ..]);
    let pieces = has_separator.then(|| Pieces::parse(text).ok())??;
    let time = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    let offset = pieces.to_numeric_offset().map_or(0, |offset| offset.seconds());
    Some(
        time.duration_since(jiff::civil::date(1970, 1, 1).into()).as_secs_f64() - f64::from(offset),
    )
}

/// Splits `text` after the leading bytes that satisfy `predicate`.
fn split_prefix(text: &str, predicate: fn(&u8) -> bool) -> (&str, &str) {
    text.split_at(text.bytes().take_while(predicate).count())
}

/// Parses a date at the start of `text`. Returns the days since 1970 and the remaining text.
fn parse_date(text: &str, order: DateOrder) -> Option<(f64, &str)> {
    let mut rest = text;
    let [a, b, c] = [(); 3].map(|()| {
        rest = rest.trim_start_matches(['-', '/', '.', ' ', ',']);
        let digits = rest.starts_with(|character: char| character.is_ascii_digit());
        let part;
        (part, rest) =
            split_prefix(rest, if digits { u8::is_ascii_digit } else { u8::is_ascii_alphabetic });
        part
    });
    let parse_month_name = |part: &str| {
        let has_prefix = |month: &&str| {
            month.get(..part.len()).is_some_and(|head| head.eq_ignore_ascii_case(part))
        };
        (part.len() >= 3)
            .then(|| MONTHS.iter().position(has_prefix))
            .flatten()
            .map(|index| index as i8 + 1)
    };
    let (year, month, day) = if a.len() == 4 && parse_month_name(a).is_none() {
        (a, b, c)
    } else if parse_month_name(a).is_some() {
        (c, a, b)
    } else if parse_month_name(b).is_some()
        || order == DateOrder::DayFirst
        || text[a.len()..].starts_with('.')
    {
        (c, b, a)
    } else {
        (c, a, b)
    };
    let year = match (year.len(), year.parse::<i16>().ok()?) {
        (4, year) => year,
        // The pivot of POSIX strptime.
        (2, year) => year + if year < 69 { 2000 } else { 1900 },
        _ => return None,
    };
    let date =
        Date::new(year, month.parse().ok().or_else(|| parse_month_name(month))?, day.parse().ok()?)
            .ok()?;
    Some((date.duration_since(jiff::civil::date(1970, 1, 1)).as_secs_f64() / SECONDS_PER_DAY, rest))
}

/// Parses the days of a pandas or Python duration. Returns them and the remaining text.
fn parse_duration_days(text: &str) -> Option<(f64, &str)> {
    let (days, rest) = text.split_once(" day")?;
    Some((days.parse::<u32>().ok()?.into(), rest.trim_start_matches('s')))
}

/// Parses `h:m`, `h:m:s` or `h:m:s.f`, with optional AM or PM and UTC offset, as seconds.
fn parse_time_of_day(text: &str) -> Option<f64> {
    let (hours, rest) = split_prefix(text, u8::is_ascii_digit);
    let (minutes, rest) = split_prefix(rest.strip_prefix(':')?, u8::is_ascii_digit);
    let (seconds, rest) = match rest.strip_prefix(':') {
        Some(rest) => split_prefix(rest, |byte| byte.is_ascii_digit() || b".,".contains(byte)),
        None => ("0", rest),
    };
    let seconds: f64 = seconds.parse().or_else(|_| seconds.replace(',', ".").parse()).ok()?;
    let (mut hours, minutes) = (hours.parse::<u32>().ok()?, minutes.parse::<u8>().ok()?);
    let mut rest = rest.trim_start();
    for (meridiem, hour_offset) in [("am", 0), ("pm", 12)] {
        if rest.get(..2).is_some_and(|head| head.eq_ignore_ascii_case(meridiem)) {
            (hours, rest) = (hours % 12 + hour_offset, rest[2..].trim_start());
        }
    }
    let offset = parse_utc_offset(rest)?;
    (minutes < 60 && seconds < 61.0)
        .then(|| f64::from(hours) * 3600.0 + f64::from(minutes) * 60.0 - offset + seconds)
}

/// Parses `text` as seconds east of UTC. Other zone names are rejected, since they are not unique.
fn parse_utc_offset(text: &str) -> Option<f64> {
    let text = ["Z", "z", "UTC", "GMT"]
        .iter()
        .find_map(|utc_name| text.strip_prefix(utc_name))
        .unwrap_or(text);
    let sign = match text.bytes().next() {
        None => return Some(0.0),
        Some(b'+') => 1.0,
        Some(b'-') => -1.0,
        Some(_) => return None,
    };
    let digits = &text[1..];
    let (hours, minutes) = digits
        .split_once(':')
        .or_else(|| digits.split_at_checked(2).filter(|_| digits.len() == 4))
        .unwrap_or((digits, "0"));
    Some(
        sign * (f64::from(hours.parse::<u8>().ok()?) * 3600.0
            + f64::from(minutes.parse::<u8>().ok()?) * 60.0),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_equivalent_timestamp_formats() {
        // `date -u -d '2024-01-31 13:00:05' +%s`
        for text in [
            "2024-01-31T13:00:05Z",
            "2024-01-31 13:00:05.000+00:00",
            "2024-01-31 14:30:05 +0130",
            "2024-01-31 08:00:05-05",
            "20240131T130005Z",
            "2024-01-31T14:00:05+01:00[Europe/Paris]",
            "2024/01/31 13:00:05 UTC",
            "31.01.2024 13:00:05,0",
            "1/31/24 1:00:05 PM",
            "31 Jan 2024 13:00:05",
            "31-JAN-24 13:00:05",
            "January 31, 2024, 1:00:05 pm",
        ] {
            assert_eq!(parse_seconds(text, DateOrder::MonthFirst), Some(1_706_706_005.0), "{text}");
        }
    }

    #[test]
    fn parses_durations_and_times_of_day() {
        for (text, expected) in
            [("2 days 00:00:01.5", 172_801.5), ("1 day, 0:01:00", 86_460.0), ("12:05 AM", 300.0)]
        {
            assert_eq!(parse_seconds(text, DateOrder::DayFirst), Some(expected), "{text}");
        }
    }

    #[test]
    fn rejects_invalid_timestamps() {
        for text in [
            "2023-02-29",
            "13/13/2024",
            "10:61",
            "2024-01-31 10:00 CST",
            "1.5",
            "20240131",
            "soon",
            "é",
            "",
        ] {
            assert_eq!(parse_seconds(text, DateOrder::DayFirst), None, "{text}");
        }
    }
}
