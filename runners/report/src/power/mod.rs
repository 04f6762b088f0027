//! Terminal text for power analyses.

use std::fmt::{self, Formatter};

use rungs_api::power::{CostDistribution, Forecast, MAX_TRIALS, PowerEstimate};

use crate::terminal::format_table;

/// Formats the simulated result of a gate. The text ends with a newline.
pub fn format_forecast(forecast: &Forecast) -> String {
    fmt::from_fn(|f| write_forecast(f, forecast)).to_string()
}

fn write_forecast(f: &mut Formatter<'_>, forecast: &Forecast) -> fmt::Result {
    let Forecast { worlds, trials: CostDistribution { mean, median, ninetieth }, batches, .. } =
        forecast;
    let [admitted, low, high] = [forecast.admitted, forecast.interval[0], forecast.interval[1]]
        .map(|fraction| 100.0 * fraction);
    writeln!(f, "chance of admission  {admitted:.1}% ({low:.1}% to {high:.1}%)")?;
    let noun = if *batches < 1.5 { "batch" } else { "batches" };
    writeln!(f, "trials to a decision {mean:.0} on average, in {batches:.0} {noun}")?;
    writeln!(
        f,
        "                     at most {median} half the time, and {ninetieth} nine times in ten"
    )?;
    if forecast.undecided > 0.0 {
        let undecided_count = forecast.undecided * *worlds as f64;
        writeln!(
            f,
            "never decided        {undecided_count:.0} of the worlds, each counted above as {MAX_TRIALS} trials; set a --budget or a --tolerance"
        )?;
    }
    if let Some(tolerance) = forecast.tolerance {
        writeln!(f, "tolerance            {tolerance:.3}: the gate may give up on a smaller gap")?;
    }
    writeln!(f, "\nFrom {worlds} simulated worlds, with rewards of 0 or 1.")
}

/// Formats the estimated power of a registration.
pub fn format_power_estimate(estimate: &PowerEstimate) -> String {
    let format_percent = |fraction: f64| format!("{:.1}%", 100.0 * fraction);
    let PowerEstimate { id, rehearsals, passed, interval: [low, high], .. } = estimate;
    let [passed, low, high] = [*passed, *low, *high].map(format_percent);
    let mut lines =
        vec![format!("{id} passes in {passed} of {rehearsals} rehearsals ({low} to {high})")];
    let mut arms = vec![["split", "arm", "admitted", "trials"].map(String::from)];
    arms.extend(estimate.arms.iter().map(|row| {
        [
            row.split.clone(),
            row.arm.clone(),
            format_percent(row.admitted),
            format!("{:.0}", row.trials),
        ]
    }));
    let mut gates = vec![["split", "arm", "measure", "gate", "met"].map(String::from)];
    gates.extend(estimate.gates.iter().map(|row| {
        [
            row.split.clone(),
            row.arm.clone(),
            row.measure.clone(),
            row.gate.clone(),
            format_percent(row.met),
        ]
    }));
    for rows in [format_table("  ", &arms), format_table("  ", &gates)]
        .into_iter()
        .filter(|rows| rows.len() > 1)
    {
        lines.push(String::new());
        lines.extend(rows);
    }
    lines.join("\n")
}
