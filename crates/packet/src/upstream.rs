//! The verdicts that a role depends on.

use crate::{AnyPacket, Extension, Link, Packet, Verdict};

/// The verdicts that a role depends on, earliest first: none, one, or a pair.
pub trait Upstream: Clone {
    /// Calls `visit` with each verdict packet and whether it is an admission.
    ///
    /// # Errors
    /// Returns the first error from `visit`.
    fn try_for_each_verdict<'a, E>(
        &'a self,
        visit: &mut impl FnMut(&'a (dyn AnyPacket + 'static), bool) -> Result<(), E>,
    ) -> Result<(), E>;

    /// Returns links to the packets, for use as the parents of a task.
    fn collect_links(&self) -> Vec<Link>;
}

impl Upstream for () {
    fn try_for_each_verdict<'a, E>(
        &'a self,
        _: &mut impl FnMut(&'a (dyn AnyPacket + 'static), bool) -> Result<(), E>,
    ) -> Result<(), E> {
        Ok(())
    }

    fn collect_links(&self) -> Vec<Link> {
        Vec::new()
    }
}

impl<X: Extension> Upstream for Packet<Verdict<X>> {
    fn try_for_each_verdict<'a, E>(
        &'a self,
        visit: &mut impl FnMut(&'a (dyn AnyPacket + 'static), bool) -> Result<(), E>,
    ) -> Result<(), E> {
        visit(&**self, self.body().as_admitted().is_some())
    }

    fn collect_links(&self) -> Vec<Link> {
        vec![self.to_link()]
    }
}

impl<A: Upstream, B: Upstream> Upstream for (A, B) {
    fn try_for_each_verdict<'a, E>(
        &'a self,
        visit: &mut impl FnMut(&'a (dyn AnyPacket + 'static), bool) -> Result<(), E>,
    ) -> Result<(), E> {
        self.0.try_for_each_verdict(visit)?;
        self.1.try_for_each_verdict(visit)
    }

    fn collect_links(&self) -> Vec<Link> {
        let mut links = self.0.collect_links();
        links.extend(self.1.collect_links());
        links
    }
}
