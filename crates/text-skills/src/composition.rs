//! The preconditions and effects of stages, which determine the well-typed compositions.

use rungs_packet::text_game::Stage;

/// A stage whose precondition the preceding stages do not satisfy.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("the precondition of stage {position}, `{stage}`, is not met by the preceding stages")]
pub struct CompositionError {
    /// The stage.
    pub stage: Stage,
    /// Its position, from 1.
    pub position: usize,
}

/// What the agent is adjacent to after the preceding stages.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Adjacency {
    Nothing,
    Object,
    Target,
}

/// Returns the length of the longest well-typed prefix of `stages`: each stage of that prefix has
/// its precondition met and differs from its predecessor.
pub fn count_valid_stages(stages: &[Stage]) -> usize {
    let (mut holding, mut adjacency) = (false, Adjacency::Nothing);
    for (index, &stage) in stages.iter().enumerate() {
        (holding, adjacency) = match (stage, holding, adjacency) {
            _ if stages[..index].last() == Some(&stage) => return index,
            (Stage::Find, false, _) => (false, Adjacency::Object),
            (Stage::Take, false, Adjacency::Object) => (true, Adjacency::Nothing),
            (Stage::Reach, holding, Adjacency::Nothing) => (holding, Adjacency::Target),
            (Stage::ApplyFridge | Stage::ApplyMicrowave | Stage::ApplySinkbasin, true, _) => {
                (true, Adjacency::Nothing)
            }
            (Stage::Use, holding, Adjacency::Target) => (holding, Adjacency::Target),
            (Stage::Place, true, Adjacency::Target) => (false, Adjacency::Target),
            _ => return index,
        };
    }
    stages.len()
}

/// Checks that all of `stages` is well-typed.
pub(crate) fn check_composition(stages: &[Stage]) -> Result<(), CompositionError> {
    let index = count_valid_stages(stages);
    stages.get(index).map_or(Ok(()), |&stage| Err(CompositionError { stage, position: index + 1 }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use Stage::{Find, Place, Reach, Take, Use};

    #[test]
    fn shortest_complete_composition_has_four_stages() {
        let mut compositions = vec![Vec::new()];
        let min_length = (1..10).find(|&length| {
            let list_extensions =
                |prefix: &Vec<Stage>| Stage::ALL.map(|stage| [&prefix[..], &[stage]].concat());
            compositions = compositions.iter().flat_map(list_extensions).collect();
            compositions.retain(|stages| count_valid_stages(stages) == length);
            compositions.iter().any(|stages| {
                stages.contains(&Take) && (stages.contains(&Place) || stages.contains(&Use))
            })
        });
        assert_eq!(min_length, Some(4));
    }

    #[test]
    fn rejects_stage_with_unmet_precondition() {
        assert!(check_composition(&[Find, Take, Reach, Place, Find]).is_ok());
        for (stages, position) in
            [(&[Take][..], 1), (&[Reach, Place], 2), (&[Find, Take, Find], 3), (&[Find, Find], 2)]
        {
            let stage = stages[position - 1];
            assert_eq!(check_composition(stages), Err(CompositionError { stage, position }));
        }
    }
}
