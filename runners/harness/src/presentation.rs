//! The metadata with which a ladder's results are rendered. It is never stored.

/// How reports name a ladder, and which of its measures they plot together.
#[derive(Debug, Clone, Copy)]
pub struct Presentation {
    /// The ladder's id.
    pub id: &'static str,
    /// The ladder's display name.
    pub title: &'static str,
    /// A short description of the ladder; may be empty.
    pub description: &'static str,
    /// The candidates for the plot of success against cost, in order of preference.
    pub cost_plots: &'static [CostPlot],
    /// The plot of recovery by budget, which replaces the plot of success against cost.
    pub recovery_plot: Option<RecoveryPlot>,
}

/// The measures of a plot of success against cost.
#[derive(Debug, Clone, Copy)]
pub struct CostPlot {
    /// The name of the success measure.
    pub success: &'static str,
    /// The name of the cost measure.
    pub cost: &'static str,
    /// The plot's title; `None` for a generic one.
    pub title: Option<&'static str>,
}

/// The measures of a plot of how often each world's true type is recovered.
#[derive(Debug, Clone, Copy)]
pub struct RecoveryPlot {
    /// The name of the rate of correct verdicts.
    pub correct: &'static str,
    /// The name of the rate of wrong verdicts.
    pub wrong: &'static str,
    /// The name of the episode count.
    pub episodes: &'static str,
}
