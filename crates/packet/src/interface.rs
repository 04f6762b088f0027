//! Validation of the packets passed from one component to the next.

use crate::{AnyPacket, Packet, Role, Uncertainty, Upstream, ValidationError};

/// The validated input of a component. Only [`Interface::open`] constructs one.
pub struct Input<R: Role> {
    task: Packet<R::Task>,
    upstream: R::Upstream,
}

impl<R: Role> Input<R> {
    /// Returns the task body.
    pub fn task(&self) -> &R::Task {
        self.task.body()
    }

    /// Returns the task packet, including its envelope.
    pub fn task_packet(&self) -> &Packet<R::Task> {
        &self.task
    }

    /// Returns the validated verdicts that the task depends on.
    pub fn upstream(&self) -> &R::Upstream {
        &self.upstream
    }
}

/// The validator of a component's input.
///
/// The packets' Rust types guarantee version and type: bytes become a typed packet only through
/// [`Sealed::open`](crate::Sealed::open), which checks both. No role accepts an evaluator packet,
/// so hidden state cannot leak to a component.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Interface {
    /// The minimum confidence level that an estimated upstream verdict must declare.
    pub level: f64,
}

impl Default for Interface {
    fn default() -> Self {
        Self { level: 0.95 }
    }
}

impl Interface {
    /// Validates `task` and the `upstream` verdicts that it depends on.
    ///
    /// # Errors
    /// Returns an error if a verdict is not an admission, declares a level below
    /// [`Interface::level`], has another registration or case, or is not a parent of its successor.
    pub fn open<R: Role>(
        &self,
        task: Packet<R::Task>,
        upstream: R::Upstream,
    ) -> Result<Input<R>, ValidationError> {
        let mut previous = None;
        upstream.try_for_each_verdict(&mut |verdict, admitted| {
            if !admitted {
                let kind = verdict.kind();
                return Err(ValidationError::Type(format!(
                    "{} requires a `{kind}` whose verdict is `admitted`",
                    R::NAME
                )));
            }
            self.check_uncertainty(verdict)?;
            check_provenance(&*task, verdict)?;
            previous.replace(verdict).map_or(Ok(()), |earlier| check_provenance(verdict, earlier))
        })?;
        Ok(Input { task, upstream })
    }

    fn check_uncertainty(&self, packet: &dyn AnyPacket) -> Result<(), ValidationError> {
        packet.uncertainty().validate_fields().map_err(ValidationError::Uncertainty)?;
        match packet.uncertainty() {
            Uncertainty::Estimated { level, .. } if *level < self.level => {
                Err(ValidationError::Uncertainty(format!(
                    "`{}` declares a level of {level}, and the interface requires {}",
                    packet.kind(),
                    self.level
                )))
            }
            _ => Ok(()),
        }
    }
}

fn check_provenance(
    child: &(dyn AnyPacket + 'static),
    parent: &dyn AnyPacket,
) -> Result<(), ValidationError> {
    let (child_origin, parent_origin) = (child.origin(), parent.origin());
    let [child_case, parent_case] = [child_origin, parent_origin]
        .map(|origin| origin.case.as_ref().map(|case| (&case.split, case.index)));
    let cause = if child_origin.registration != parent_origin.registration {
        "was made under another registration than"
    } else if child_case != parent_case {
        "is about another case than"
    } else if !child.has_parent(parent) {
        "is not among the parents of"
    } else {
        return Ok(());
    };
    let (digest, parent, child) = (parent.digest().to_short_hex(), parent.kind(), child.kind());
    Err(ValidationError::Provenance(format!(
        "`{parent}` {digest} {cause} the `{child}` that follows it"
    )))
}
