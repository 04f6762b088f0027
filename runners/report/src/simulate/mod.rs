//! Simulated logs as CSV and JSON Lines.

use std::io::{self, Write};

use rungs_api::simulate::Simulation;

/// Writes CSV with a header.
///
/// # Errors
/// When writing fails.
pub fn write_csv(simulation: &Simulation, out: impl Write) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    let mut header_written = false;
    simulation.for_each_row(|names, cells| {
        let header = if std::mem::replace(&mut header_written, true) {
            Ok(())
        } else {
            writer.write_record(names)
        };
        // Preserve the I/O error kind, so that callers can detect a broken pipe.
        header.and_then(|()| writer.write_record(cells.iter().map(|cell| cell.as_bytes()))).map_err(
            |error| match error.into_kind() {
                csv::ErrorKind::Io(cause) => cause,
                other => io::Error::other(format!("{other:?}")),
            },
        )
    })?;
    writer.flush()
}

/// Writes JSON Lines: one object per step, with the keys of the CSV header.
///
/// # Errors
/// When writing fails.
pub fn write_json_lines(simulation: &Simulation, out: impl Write) -> io::Result<()> {
    let mut out = io::BufWriter::new(out);
    simulation.for_each_row(|names, cells| {
        for (position, (name, cell)) in names.iter().zip(cells).enumerate() {
            write!(out, "{}\"{name}\":", if position == 0 { '{' } else { ',' })?;
            match cell.parse::<serde_json::Number>() {
                Ok(_) => out.write_all(cell.as_bytes())?,
                Err(_) => serde_json::to_writer(&mut out, cell)?,
            }
        }
        out.write_all(b"}\n")
    })?;
    out.flush()
}
