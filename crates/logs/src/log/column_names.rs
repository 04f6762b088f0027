//! The recognized aliases of log columns, as keys: lowercase and without punctuation.
//! Earlier aliases take precedence.

use rungs_table::ColumnUsage;
use rungs_table::names::{ColumnAliases, may_match_field, normalize_name, split_words};

use super::options::LogOptions;
use super::subscripts::{get_time_offset, split_time_offset, strip_time_offset};

pub(super) const OBSERVATION: ColumnAliases = ColumnAliases(
    "observation observations obs state states currentstate currentobs stateid fromstate from ob o s",
);
pub(super) const ACTION: ColumnAliases = ColumnAliases(
    "action actions actionid actionindex actionidx act acts choice a actiontaken selectedaction \
     chosenaction selectedarm chosenarm armid armindex",
);
pub(super) const REWARD: ColumnAliases =
    ColumnAliases("reward rewards rew rews rewardstep stepreward nextreward payoff correct r");
/// Action aliases that match only the full name: `arm_angle` is not an action component.
pub(super) const MAYBE_ACTION: ColumnAliases =
    ColumnAliases("arm chosen decision move treatment ac acs");
/// Reward aliases that apply only if the value varies within an episode; else it is a summary.
pub(super) const MAYBE_REWARD: ColumnAliases =
    ColumnAliases("outcome payout rewarded success click clicked converted conversion");
/// Episode id aliases, with or without a suffix in [`ID_SUFFIXES`]. All matching columns are used.
const EPISODE: ColumnAliases =
    ColumnAliases("episode episodes ep eps trajectory traj rollout game");
/// Stream id aliases. These also separate episodes, but one value may span several episodes.
const STREAM: ColumnAliases = ColumnAliases(
    "env environment vecenv worker run seed session chain subject subj participant patient ptnum \
     user customer agent player animal mouse rat monkey envrank workerrank \
     envname agentname playername",
);
/// Stream aliases that require a suffix in [`ID_SUFFIXES`]: `unit` or `device` alone is ambiguous.
const SUFFIXED_STREAM: ColumnAliases = ColumnAliases(
    "stay icustay case actor robot vehicle device machine unit student learner person client \
     account process instance",
);
const ID_SUFFIXES: ColumnAliases = ColumnAliases("id index idx num number no nr");
/// Episode id aliases that apply only if the values repeat; otherwise the column is a row index.
pub(super) const MAYBE_EPISODE: ColumnAliases = ColumnAliases("trial trialid sequence seq id");
pub(super) const STEP: ColumnAliases = ColumnAliases(
    "step stepid stepindex stepidx stepnum stepnumber stepno timestep timesteps frameindex frame \
     round trial",
);
pub(super) const TIME: ColumnAliases = ColumnAliases(
    "time simtime timestamp timestamps datetime ts starttime eventtime createdat loggedat charttime t \
     tick date years days hours seconds",
);
pub(super) const DURATION: ColumnAliases = ColumnAliases(
    "duration durations holdingtime sojourn sojourntime dwell dwelltime timeinstate stepduration \
     steptime optionlength dur dt deltat timedelta tau",
);
pub(super) const END_FLAG: ColumnAliases = ColumnAliases(
    "done dones terminated terminations terminateds terminal terminals truncated truncations \
     truncateds timeout timeouts isdone isterminal islast episodeend gameover \
     episodeterminals nextdone nextterminated nexttruncated donet donetp1 donet1 terminalt",
);
/// Aliases of masks, which are 0 in padding rows or in the last step of an episode.
pub(super) const MASK: ColumnAliases = ColumnAliases(
    "mask masks valid isvalid attentionmask notdone notdones nonterminal discount discounts",
);
pub(super) const START_FLAG: ColumnAliases = ColumnAliases("isfirst episodestart episodestarts");
/// Aliases of lists that contain a complete episode.
pub(super) const EPISODE_LIST: ColumnAliases =
    ColumnAliases("steps transitions trajectory sequence");

/// Words in the name of a column that may hold durations, or else times.
const DURATION_WORDS: ColumnAliases = ColumnAliases(
    "elapsed duration durations time dt delay wait waiting interval sojourn dwell holding seconds \
     secs sec ms millis minutes mins hours hrs days weeks months years ticks frames frameskip \
     nsteps numsteps",
);
/// Words in the name of a column that may hold times.
const CLOCK_WORDS: ColumnAliases =
    ColumnAliases("timestamp datetime date clock ts at when minute hour day week month year");
/// Words in the name of a column that may number the steps.
const INDEX_WORDS: ColumnAliases = ColumnAliases(
    "turn ply step tick frame round trial visit wave period iteration iter order row unnamed",
);
/// Words that show a time or an index to be the agent's or the computer's, a limit or a
/// statistic.
const EXCLUDING_WORDS: ColumnAliases = ColumnAliases(
    "wall cpu gpu compute inference train training reaction response rt decision think thinking \
     latency left remaining limit max mean avg of per zone",
);

/// Suffixes that do not denote a vector component, as in `obs_date` and `obs_next`.
const NON_COMPONENT_SUFFIXES: ColumnAliases = ColumnAliases(
    "id index idx num number step date time timestamp space next new prime prev previous to",
);
/// Suffixes that do not denote an action or reward component, as in `action_prob` and
/// `reward_total`. They may denote an observation component, as in `obs_count`.
const STATISTIC_SUFFIXES: ColumnAliases = ColumnAliases(
    "prob probs probability logprob logp log logits dist mask value values count total sum \
     cumulative cum cumsum mean avg average",
);

fn is_id_of(aliases: ColumnAliases, name: &str) -> bool {
    let key = normalize_name(name);
    let mut stems = ID_SUFFIXES.iter_keys().filter_map(|id| key.strip_suffix(id));
    stems.any(|stem| aliases.iter_keys().any(|known| known == stem))
}

/// Returns whether the column `name` is an episode id. `eps` without a suffix means epsilon.
pub(super) fn is_episode_column(name: &str) -> bool {
    (EPISODE.contains_name(name) && normalize_name(name) != "eps")
        || is_id_of(EPISODE, name)
        || is_id_of(ColumnAliases("sequence seq"), name)
}

/// Returns whether the column `name` identifies an environment or subject with several episodes.
pub(super) fn is_stream_column(name: &str) -> bool {
    STREAM.contains_name(name) || is_id_of(STREAM, name) || is_id_of(SUFFIXED_STREAM, name)
}

/// Returns whether `name` is short, and has a word in `words` and none in [`EXCLUDING_WORDS`].
fn has_suggestive_word(name: &str, words: ColumnAliases) -> bool {
    const MAX_WORDS: usize = 4;
    let name_words = split_words(name);
    let contains_any = |words: ColumnAliases| {
        words.iter_keys().any(|key| name_words.iter().any(|word| word == key))
    };
    name_words.len() <= MAX_WORDS
        && (contains_any(words) || words.contains_name(name))
        && !contains_any(EXCLUDING_WORDS)
}

/// Returns whether `name` suggests durations, too weakly to assign that role.
pub(super) fn may_be_duration(name: &str) -> bool {
    has_suggestive_word(name, DURATION_WORDS) || DURATION.contains_name(name)
}

/// Returns whether `name` suggests times or durations, too weakly to assign either role.
pub(super) fn may_be_clock(name: &str) -> bool {
    may_be_duration(name) || has_suggestive_word(name, CLOCK_WORDS)
}

/// Returns whether `name` suggests the order of the steps, too weakly to assign that role.
pub(super) fn may_be_index(name: &str) -> bool {
    name.is_empty()
        || ColumnAliases("index idx i seq sequence").contains_name(name)
        || has_suggestive_word(name, INDEX_WORDS)
}

/// Returns whether `field` is a vector component of `alias`, such as `obs_0`, `obs_x`, `s1` or
/// `s_t`.
pub(super) fn is_component_of(alias: &str, field: &str) -> bool {
    match &split_words(field)[..] {
        [head, rest @ ..] if head == alias && !rest.is_empty() && get_time_offset(field) == 0 => {
            let numbered =
                rest.iter().all(|token| token.starts_with(char::is_numeric) || token == "t");
            let is_excluded = |token: &String| {
                NON_COMPONENT_SUFFIXES.contains_name(token)
                    || (STATISTIC_SUFFIXES.contains_name(token)
                        && !OBSERVATION.contains_name(alias))
            };
            numbered || (alias.len() > 1 && !rest.iter().any(is_excluded))
        }
        _ => false,
    }
}

/// Returns whether `field` is a component of the specified name `pattern`, as `obs_x` is of `obs`.
/// Statistics such as `reward_total` are components only if `is_observation`.
pub(super) fn is_named_component(pattern: &str, field: &str, is_observation: bool) -> bool {
    let (pattern_words, field_words) = (split_words(pattern), split_words(field));
    let is_excluded = |word: &String| match is_observation {
        true => {
            word == "after"
                || (NON_COMPONENT_SUFFIXES.contains_name(word) && word != "time" && word != "step")
        }
        false => {
            NON_COMPONENT_SUFFIXES.contains_name(word) || STATISTIC_SUFFIXES.contains_name(word)
        }
    };
    !pattern_words.is_empty()
        && !pattern.contains('*')
        && (!is_observation || get_time_offset(pattern) == get_time_offset(field))
        && (field_words.strip_prefix(&pattern_words[..]))
            .is_some_and(|rest| !rest.is_empty() && !rest.iter().any(is_excluded))
}

/// Returns whether `field` is the time or the step within the observation `alias`, as `obs_time`
/// is. It is a component only beside other components.
pub(super) fn is_counter_component(alias: &str, field: &str) -> bool {
    matches!(&split_words(field)[..], [head, tail] if head == alias && (tail == "time" || tail == "step"))
        && OBSERVATION.contains_name(alias)
}

/// Returns `name` without its next-value marker: `obs_0` for `next_obs_0` and `obs_0_next`, and
/// `obs_t` for `obs_t+1`.
pub(super) fn strip_next_marker(name: &str) -> Option<String> {
    if let Some((current, 1)) = split_time_offset(name) {
        return Some(current);
    }
    let special = [
        ("to", "from"),
        ("tostate", "fromstate"),
        ("stateto", "state_from"),
        ("sp", "s"),
        ("nextobs", "obs"),
        ("nextstate", "state"),
    ];
    let key = normalize_name(name);
    match special.iter().find(|(next, _)| *next == key) {
        Some((_, current)) => Some((*current).to_owned()),
        None => strip_marker(name, &["next", "new", "prime"]).or_else(|| {
            // `reward_after` is a reward, so this marker applies only to observations.
            let is_observation = OBSERVATION.contains_name(split_words(name).first()?);
            strip_marker(name, &["after"]).filter(|_| is_observation)
        }),
    }
}

/// Returns `name` without its previous-value marker, or `None` if it has none.
pub(super) fn strip_previous_marker(name: &str) -> Option<String> {
    strip_time_offset(name, -1)
        .or_else(|| strip_marker(name, &["prev", "previous", "old", "last", "before"]))
}

/// Returns whether `field` is the successor of `observation`, if that is the only observation field:
/// `state_` of `state`, `s_t1` of `s_t`, or `s2` of `s`. Otherwise it may be another component.
pub(super) fn is_successor_name(observation: &str, field: &str) -> bool {
    match field.strip_prefix(observation) {
        Some("_") => true,
        Some("1" | "_1") => split_words(observation).last().is_some_and(|word| word == "t"),
        Some("2") => ColumnAliases("s o ob obs").contains_name(observation),
        _ => false,
    }
}

fn strip_marker(name: &str, markers: &[&str]) -> Option<String> {
    let mut tokens = split_words(name);
    tokens.remove(tokens.iter().position(|token| markers.contains(&token.as_str()))?);
    Some(tokens.join("_"))
}

fn is_alias_or_component(aliases: ColumnAliases, field: &str) -> bool {
    let shifted = split_time_offset(field);
    let field = shifted.as_ref().map_or(field, |(base_name, _)| base_name);
    aliases.contains_name(field)
        || split_words(field)
            .first()
            .is_some_and(|head| aliases.contains_name(head) && is_component_of(head, field))
}

/// Returns whether `field` is an action, reward, end flag or duration, which only steps have.
pub(super) fn is_step_field(field: &str) -> bool {
    is_alias_or_component(ACTION, field)
        || is_alias_or_component(REWARD, field)
        || END_FLAG.contains_name(field)
        || DURATION.contains_name(field)
}

/// Returns whether `field` is a reward or a flag, which have one value per step.
pub(super) fn is_scalar_field(options: &LogOptions, field: &str) -> bool {
    let mut patterns = options.reward.iter().chain(&options.done).chain(&options.start);
    [REWARD, END_FLAG, START_FLAG].iter().any(|aliases| aliases.contains_name(field))
        || patterns.any(|pattern| may_match_field(pattern, field))
}

/// Returns how the top-level column `field` may be used, or `None` if it is not needed.
pub(super) fn classify_field(options: &LogOptions, field: &str) -> Option<ColumnUsage> {
    let is_specified = |roles: &[&[String]], field: &str| {
        roles.iter().copied().flatten().any(|pattern| may_match_field(pattern, field))
    };
    let has_component = |patterns: &[String], field: &str, is_observation| {
        patterns.iter().any(|pattern| is_named_component(pattern, field, is_observation))
    };
    let is_observation = |name: &str| match &options.observation[..] {
        [] => {
            is_alias_or_component(OBSERVATION, name)
                || OBSERVATION.iter_keys().any(|alias| is_counter_component(alias, name))
        }
        patterns => is_specified(&[patterns], name) || has_component(patterns, name, true),
    };
    let LogOptions { observation, next_observation, action, reward, episode, done, step, .. } =
        options;
    if options.ignore.iter().any(|pattern| pattern == field) {
        None
    } else if is_specified(&[&options.time, options.duration.as_slice()], field) {
        Some(ColumnUsage::Time)
    } else if is_specified(
        &[
            observation,
            next_observation,
            action,
            reward,
            episode,
            done,
            step.as_slice(),
            options.start.as_slice(),
        ],
        field,
    ) || has_component(next_observation, field, true)
        || [action, reward].iter().any(|patterns| has_component(patterns, field, false))
    {
        Some(ColumnUsage::Value)
    } else if !field.contains(char::is_alphabetic) {
        // Header detection also calls this for numeric rows, so return early for those.
        None
    } else if TIME.contains_name(field) || DURATION.contains_name(field) {
        Some(ColumnUsage::Time)
    } else {
        let base_name = strip_next_marker(field).or_else(|| strip_previous_marker(field));
        let is_observed =
            is_observation(field) || base_name.is_some_and(|name| is_observation(&name));
        let is_ordering = is_episode_column(field)
            || is_stream_column(field)
            || [MAYBE_EPISODE, STEP, START_FLAG, MASK, EPISODE_LIST]
                .iter()
                .any(|aliases| aliases.contains_name(field));
        let is_fallback = MAYBE_ACTION.contains_name(field) || MAYBE_REWARD.contains_name(field);
        let is_step = is_step_field(field)
            || strip_previous_marker(field).is_some_and(|name| is_step_field(&name));
        if is_observed || is_ordering || is_fallback || is_step {
            Some(ColumnUsage::Value)
        } else {
            may_be_clock(field).then_some(ColumnUsage::Time)
        }
    }
}
