//! Agents' means and gains by category of task. They are estimates, and no test uses them.

use rungs_logs::thresholds::MAX_CATEGORIES;
use rungs_logs::{ColumnKind, ResultSet};
use serde::Serialize;

use super::error::Error;
use super::evaluation::Evaluation;
use crate::Result;

/// The results on one category of task.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Category {
    /// The category's label.
    pub name: String,
    /// The agents, in the order of the overall ranking.
    pub agents: Vec<CategoryResult>,
}

/// One agent's results on one category.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct CategoryResult {
    /// The agent's name.
    pub name: String,
    /// The number of units with a result.
    pub episodes: u64,
    /// The mean score; `None` if `episodes` is 0.
    pub mean: Option<f64>,
    /// How much better its mean is than that of the best agent overall, on their shared results;
    /// `None` if there are none.
    pub gain: Option<f64>,
}

/// Returns the index of the column `name`, or else of one that is named like a category.
pub(super) fn find_category_column(
    results: &ResultSet,
    name: Option<&str>,
) -> Result<Option<usize>> {
    let count_categories = |index: usize| results.columns[index].values.len() - 1;
    let is_category = |&index: &usize| {
        results.columns[index].kind == ColumnKind::Category
            && (2..=MAX_CATEGORIES).contains(&count_categories(index))
            && results.is_complete(index)
    };
    match name {
        None => Ok((0..results.columns.len()).find(is_category)),
        Some("none") => Ok(None),
        Some(name) => match results.find_column(name, "--category")? {
            index if count_categories(index) <= MAX_CATEGORIES => Ok(Some(index)),
            index => Err(Error::CategoryCount(count_categories(index)).into()),
        },
    }
}

/// Summarizes each label of `column`. `order` lists the agents from the best to the worst.
pub(super) fn summarize_categories(
    evaluation: &Evaluation<'_>,
    column: usize,
    order: &[usize],
) -> Vec<Category> {
    let (results, scale) = (&evaluation.results, evaluation.scale);
    let summarize_category = |(code, name): (u32, &String)| {
        let units = evaluation
            .build_units(|agent, row| results.agents[agent].labels[column].get(row) == Some(&code));
        let samples = units.build_agent_samples();
        let summarize_agent = |&agent: &usize| {
            let (sample, pair) =
                (&samples[agent].observed, units.build_evidence([order[0], agent]).observed);
            CategoryResult {
                name: results.agents[agent].name.clone(),
                episodes: sample.count(),
                mean: (sample.count() > 0).then(|| scale.to_score(sample.mean())),
                gain: (!pair.count_units().contains(&0))
                    .then(|| pair.compute_gain() * scale.width()),
            }
        };
        Category { name: name.clone(), agents: order.iter().map(summarize_agent).collect() }
    };
    (0..).zip(&results.columns[column].values).skip(1).map(summarize_category).collect()
}
