//! Bypasses: substitutes that admit without evidence, so that the later stages run without a gate.

use rungs_harness::{EXTERNAL, Plugins, Settings};
use rungs_packet::clic::{Clic, Distinction};
use rungs_packet::optic::{Optic, Probe};
use rungs_packet::relic::Relic;
use rungs_packet::{Component, Fault, Input, Role, Step, Uncertainty, Verdict};

/// The variant of CLIC and OPTIC that bypasses them.
pub(crate) const BYPASSED: &str = "bypassed";

/// Returns the settings that bypass `component`. Without its gate, RELIC deploys its point estimate.
pub(crate) fn build_bypass(component: &str) -> Option<Settings> {
    let variant = match component {
        Clic::NAME | Optic::NAME => BYPASSED,
        Relic::NAME => "point-estimate",
        _ => return None,
    };
    Some(Settings::from_iter([
        (format!("{component}.variant"), variant.into()),
        (format!("{component}.{EXTERNAL}"), false.into()),
    ]))
}

/// Adds the variant [`BYPASSED`] to `plugins`. CLIC assumes that the regime reverses the first two
/// actions, and OPTIC that the registered probe satisfies its contract.
pub(crate) fn register_bypasses(plugins: Plugins) -> Plugins {
    plugins.with(BYPASSED, |_| Ok(Bypass::<Clic>(|_| Distinction { actions: [0, 1] }))).with(
        BYPASSED,
        |_| {
            Ok(Bypass::<Optic>(|task| Probe {
                sequence: task.probe.clone().unwrap_or_default(),
                responses: task.responses,
            }))
        },
    )
}

/// A component that admits the result of its function at once.
struct Bypass<R: Role>(fn(&R::Task) -> R::Extension);

impl<R: Role> Component<R> for Bypass<R> {
    fn start(&mut self, input: &Input<R>) -> Result<Step<R>, Fault> {
        let extension = self.0(input.task());
        Ok(Step::Conclude(Verdict::Admitted { extension }, Uncertainty::Exact))
    }

    fn observe(&mut self, _: &R::Evidence) -> Result<Step<R>, Fault> {
        Err(Fault::new(R::NAME, "a bypass requests no evidence"))
    }
}
