//! The request of a role that works on its upstream verdict alone.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Payload;

/// The request and evidence of a role with a budget of 0. Sending one is a fault.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NoRequest {}

impl Payload for NoRequest {
    const KIND: &'static str = "extend.no-request";
    const VERSION: u32 = 1;

    fn build_example() -> Self {
        Self {}
    }
}

/// Defines the items of [`Role`](crate::Role) for a role that makes no request.
macro_rules! define_no_requests {
    () => {
        type Request = super::no_request::NoRequest;
        type Evidence = super::no_request::NoRequest;

        fn get_budget(_: &Self::Task) -> u64 {
            0
        }

        fn compute_cost(_: &Self::Request) -> u64 {
            0
        }

        fn check_request(_: &Self::Task, _: &Self::Request) -> Result<(), String> {
            Err("this role makes no request: it must conclude at the start".into())
        }

        fn check_evidence(
            _: &Self::Task,
            _: &Self::Request,
            _: &Self::Evidence,
        ) -> Result<(), String> {
            Ok(())
        }

        fn merge_evidence(_: &mut Self::Evidence, _: Self::Evidence) {}
    };
}
pub(super) use define_no_requests;
