//! The column roles of trials and results, and their aliases.

use rungs_table::names::{ColumnAliases, split_words};

/// A column role: its display name, its command-line flag, and its normalized column aliases.
pub(super) struct ColumnRole(pub &'static str, pub &'static str, pub ColumnAliases);

pub(super) const CONTEXT: ColumnRole = ColumnRole(
    "context",
    "--context",
    ColumnAliases("context contexts ctx segment response observation obs state"),
);
pub(super) const ACTION: ColumnRole = ColumnRole(
    "action",
    "--action",
    ColumnAliases("action actions arm choice treatment variant itemid"),
);
pub(super) const REWARD: ColumnRole = ColumnRole(
    "reward",
    "--reward",
    ColumnAliases(
        "reward rewards payoff outcome success correct click clicked converted conversion rew r",
    ),
);
pub(super) const ID: ColumnRole = ColumnRole(
    "id",
    "--id",
    ColumnAliases(
        "id game gameid gamefile task taskid problem problemid instanceid seed episode episodeid",
    ),
);
pub(super) const SCORE: ColumnRole = ColumnRole(
    "score",
    "--score",
    ColumnAliases(
        "success issuccess won win solved passed correct score return episodereturn totalreward reward \
         rewards rew r resolved acc accuracy exactmatch returns scores",
    ),
);
pub(super) const AGENT: ColumnRole = ColumnRole(
    "agent",
    "--agent",
    ColumnAliases("agent agentname model modelname algorithm algo method policy system"),
);
pub(super) const TRIGGERED: ColumnRole =
    ColumnRole("trigger", "--triggered", ColumnAliases("triggered trigger triggers activated"));
pub(super) const INVALID: ColumnRole = ColumnRole(
    "invalid actions",
    "--invalid",
    ColumnAliases("invalid invalidactions invalidcount ninvalid"),
);
pub(super) const COUNT: ColumnRole = ColumnRole(
    "count",
    "--count",
    ColumnAliases(
        "count counts frequency freq n trials ntrials numtrials trialcount episodes nepisodes \
         numepisodes samples nsamples numsamples samplesize nobs pulls impressions visitors repeats \
         repetitions occurrences times weight weights sampleweight",
    ),
);

impl ColumnRole {
    /// Returns whether `field` is part of a multi-column context, such as `context_device`.
    pub(super) fn has_member(&self, field: &str) -> bool {
        self.0 == CONTEXT.0 && matches!(&split_words(field)[..], [head, _, ..] if head == self.0)
    }
}
