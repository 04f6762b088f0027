//! Reads agents' results, and resolves everything that a comparison of them depends on.

use rungs_logs::{AgentSource, ResultOptions, ResultSet, RowOptions, RowsParseReport, read_agents};
use rungs_relic::agents::{Method, Procedure, Schedule};
use rungs_stats::trials::RewardRange;
use serde::Serialize;

use super::options::Options;
use super::scale::Scale;
use super::units::{PairingMode, UnitLayout, Units, check_conditions};
use crate::Result;

/// The options for reading and comparing agents' results.
#[derive(Debug, Clone, Default)]
pub struct ComparisonOptions {
    /// The minimum and maximum possible score. If `None`, scores that are all from 0 to 1 have that
    /// range, and others are unbounded.
    pub range: Option<RewardRange>,
    /// The columns of agents, ids and scores.
    pub columns: ResultOptions,
    /// How rows are parsed.
    pub rows: RowOptions,
    /// How episodes are paired.
    pub pairing: PairingMode,
    /// The design and the error rates. A fixed gate uses only `level`.
    pub sequential: Options,
}

/// How results were analysed.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Analysis {
    /// `anytime`, `horizon` or `final`.
    pub design: &'static str,
    /// The maximum number of units per agent; `None` for the other designs.
    pub horizon: Option<u64>,
    /// Whether episodes were paired.
    pub paired: bool,
    /// The columns whose episodes count once together; empty if there are no clusters.
    pub cluster: Vec<String>,
    /// The bounds of the scores; `None` if they are unbounded.
    pub range: Option<RewardRange>,
    /// Whether a gain is a decrease in the score.
    pub lower_is_better: bool,
}

/// A statistical test, with the hypothesis whose rejection is a decision.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct TestDescription {
    /// The test's identifier.
    pub name: Method,
    /// Its name in prose.
    #[serde(skip)]
    pub title: &'static str,
    /// Its null hypothesis, after subtracting any margin.
    pub null_hypothesis: &'static str,
}

impl From<Method> for TestDescription {
    fn from(name: Method) -> Self {
        const EQUAL_RATES: &str = "the success rate is no better than the other agent's";
        let (title, null_hypothesis) = match name {
            Method::Betting => ("a betting test", "the mean is no better than the other agent's"),
            Method::ExactBoundary => ("an exact sequential test", EQUAL_RATES),
            Method::McNemar => ("McNemar's exact test", EQUAL_RATES),
            Method::Boschloo => ("Boschloo's exact test", EQUAL_RATES),
            Method::Fisher => ("Fisher's exact test", EQUAL_RATES),
            Method::RateInterval => ("an approximate test", EQUAL_RATES),
            Method::SignFlip => ("a sign-flip test", "each paired difference is symmetric about 0"),
            Method::Permutation => {
                ("a permutation test", "both agents' scores have one distribution")
            }
        };
        Self { name, title, null_hypothesis }
    }
}

/// Agents' results, with their units and scale.
pub(super) struct Evaluation<'a> {
    pub options: &'a ComparisonOptions,
    pub results: ResultSet,
    pub layout: UnitLayout,
    pub scale: Scale,
    pub schedule: Schedule,
}

impl<'a> Evaluation<'a> {
    pub(super) fn read_sources(
        sources: &[AgentSource<'_>],
        options: &'a ComparisonOptions,
    ) -> Result<Self> {
        let schedule = options.sequential.select_schedule()?;
        let mut columns = options.columns.clone();
        if options.pairing != PairingMode::ById && columns.rows != Some(rungs_logs::RowKind::Steps)
        {
            columns.id = vec!["none".into()];
        }
        let results = read_agents(sources, &columns, &options.rows, options.range)?;
        let metrics = results.columns.iter().filter(|column| column.is_metric_name());
        let mut score_names = (results.reports.iter().filter_map(RowsParseReport::get_score_name))
            .chain(metrics.flat_map(|column| &column.values).map(String::as_str));
        let direction = score_names.try_for_each(|name| options.sequential.check_direction(name));
        let mut scores = results.agents.iter().flat_map(|agent| &agent.scores);
        let is_unit = scores.all(|score| score.is_nan() || (0.0..=1.0).contains(score));
        let range = options.range.or(is_unit.then(RewardRange::default));
        let scale = Scale { range, is_lower_better: options.sequential.lower_is_better };
        let layout = UnitLayout::new(&results, &options.columns, options.pairing)?;
        // No direction is right for a mixture of metrics, so that error takes precedence.
        check_conditions(&results, &layout, &columns)?;
        direction?;
        Ok(Self { options, results, layout, scale, schedule })
    }

    /// Sums the rows for which `is_selected(agent, row)` is true.
    pub(super) fn build_units(&self, is_selected: impl Fn(usize, usize) -> bool) -> Units<'_> {
        let settings = (self.scale, self.options.rows.skip_missing);
        Units::new(&self.results, &self.layout, settings, is_selected)
    }

    pub(super) fn build_procedure(&self) -> Result<Procedure> {
        let design = self.options.sequential.build_design(self.scale.range)?;
        let agent_count = self.results.agents.len();
        Ok(Procedure::new(design, self.schedule, self.scale.range.is_some(), agent_count))
    }

    pub(super) fn describe_analysis(&self) -> Analysis {
        Analysis {
            design: match self.schedule {
                Schedule::Anytime => "anytime",
                Schedule::Horizon(_) => "horizon",
                Schedule::Final => "final",
            },
            horizon: self.options.sequential.horizon,
            paired: self.layout.is_paired,
            cluster: self.list_names(&self.layout.cluster_columns),
            range: self.scale.range,
            lower_is_better: self.scale.is_lower_better,
        }
    }

    /// Returns the parse reports, with the roles that were assigned from the data.
    pub(super) fn build_reports(&self, category: Option<usize>) -> Vec<RowsParseReport> {
        let UnitLayout { id_columns, cluster_columns, .. } = &self.layout;
        let is_discovered = id_columns.iter().any(|&index| !self.results.columns[index].is_id);
        let ids = if is_discovered { &id_columns[..] } else { &[] };
        let mut reports = self.results.reports.clone();
        for (role, columns) in
            [("id", ids), ("cluster", cluster_columns), ("category", category.as_slice())]
        {
            for report in reports.iter_mut().filter(|_| !columns.is_empty()) {
                report.assign_role(role, self.list_names(columns));
            }
        }
        reports
    }

    fn list_names(&self, columns: &[usize]) -> Vec<String> {
        columns.iter().map(|&index| self.results.columns[index].name.clone()).collect()
    }
}
