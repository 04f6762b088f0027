//! In-memory packets. Serialization and hashing are lazy.

use std::{
    fmt::{self, Debug},
    sync::{Arc, OnceLock},
};

use crate::{Digest, Origin, Payload, Sealed, Uncertainty, ValidationError};

/// An immutable payload with its origin, parents and uncertainty. Clones are reference-counted.
pub struct Packet<T>(Arc<Contents<T>>);

struct Contents<T> {
    origin: Origin,
    parents: Vec<Link>,
    uncertainty: Uncertainty,
    body: T,
    digest: OnceLock<Digest>,
    /// The form that the packet was opened from, which its digest covers.
    stored: Option<Box<Sealed>>,
}

impl<T: Payload> Packet<T> {
    /// Creates a packet.
    pub fn new(origin: Origin, parents: Vec<Link>, uncertainty: Uncertainty, body: T) -> Self {
        Self(Arc::new(Contents {
            origin,
            parents,
            uncertainty,
            body,
            digest: OnceLock::new(),
            stored: None,
        }))
    }

    /// Creates a packet whose uncertainty is [`Uncertainty::Exact`].
    pub fn new_exact(origin: Origin, parents: Vec<Link>, body: T) -> Self {
        Self::new(origin, parents, Uncertainty::Exact, body)
    }

    /// Creates the typed view of `stored`, whose parsed and upgraded body is `body`.
    fn from_stored(stored: Sealed, body: T) -> Self {
        let Sealed { producer, registration, case, parents, uncertainty, digest, .. } = &stored;
        Self(Arc::new(Contents {
            origin: Origin {
                producer: producer.clone(),
                registration: *registration,
                case: case.clone(),
            },
            parents: parents.iter().copied().map(Link::Sealed).collect(),
            uncertainty: uncertainty.clone(),
            body,
            digest: (*digest).into(),
            stored: Some(Box::new(stored)),
        }))
    }

    /// Returns the payload.
    pub fn body(&self) -> &T {
        &self.0.body
    }

    /// Returns a link with which another packet references this one as a parent.
    pub fn to_link(&self) -> Link {
        Link::Live(self.0.clone())
    }
}

impl Sealed {
    /// Applies every check that does not depend on another packet, and returns the typed packet.
    /// A body of an earlier version is upgraded; the packet keeps its digest and its stored form.
    ///
    /// # Errors
    /// Returns the first check that fails.
    pub fn open<T: Payload>(&self) -> Result<Packet<T>, ValidationError> {
        let body = self.read_verified_body()?;
        Ok(Packet::from_stored(self.clone(), body))
    }
}

impl<T> Clone for Packet<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Payload> Debug for Packet<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.seal().fmt(f)
    }
}

impl<T: Payload> std::ops::Deref for Packet<T> {
    type Target = dyn AnyPacket;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

/// The type-erased interface of a packet. A [`Packet`] dereferences to this.
pub trait AnyPacket: Send + Sync {
    /// Returns the kind's name.
    fn kind(&self) -> &'static str;
    /// Returns the packet's provenance.
    fn origin(&self) -> &Origin;
    /// Returns links to the packets that this one depends on.
    fn parents(&self) -> &[Link];
    /// Returns the declared uncertainty.
    fn uncertainty(&self) -> &Uncertainty;
    /// Returns the digest, which is computed once and cached.
    fn digest(&self) -> Digest;
    /// Returns the serialized form for storage and transmission.
    fn seal(&self) -> Sealed;
}

impl<T: Payload> AnyPacket for Contents<T> {
    fn kind(&self) -> &'static str {
        T::KIND
    }

    fn origin(&self) -> &Origin {
        &self.origin
    }

    fn parents(&self) -> &[Link] {
        &self.parents
    }

    fn uncertainty(&self) -> &Uncertainty {
        &self.uncertainty
    }

    fn digest(&self) -> Digest {
        self.digest.get().copied().unwrap_or_else(|| self.seal().digest)
    }

    fn seal(&self) -> Sealed {
        if let Some(stored) = &self.stored {
            return Sealed::clone(stored);
        }
        let mut sealed = Sealed {
            kind: T::KIND.into(),
            version: T::VERSION,
            producer: self.origin.producer.clone(),
            registration: self.origin.registration,
            case: self.origin.case.clone(),
            parents: self.parents.iter().map(Link::digest).collect(),
            uncertainty: self.uncertainty.clone(),
            body: serde_json::to_value(&self.body).expect("payloads have string keys"),
            digest: self.origin.registration,
            explicit_nulls: Vec::new(),
        };
        sealed.digest = *self.digest.get_or_init(|| sealed.compute_content_digest());
        sealed
    }
}

/// A packet's reference to a parent.
#[derive(Clone)]
pub enum Link {
    /// A parent in this process, which is hashed only if its child is sealed.
    Live(Arc<dyn AnyPacket>),
    /// A parent referenced by its digest.
    Sealed(Digest),
}

impl Link {
    /// Returns the parent's digest.
    pub fn digest(&self) -> Digest {
        match self {
            Self::Live(packet) => packet.digest(),
            Self::Sealed(digest) => *digest,
        }
    }
}

impl dyn AnyPacket {
    /// Whether `other` is one of this packet's parents.
    pub fn has_parent(&self, other: &dyn AnyPacket) -> bool {
        let is_same_allocation =
            |link: &Link| matches!(link, Link::Live(p) if std::ptr::addr_eq(&raw const **p, other));
        self.parents().iter().any(is_same_allocation)
            || self.parents().iter().any(|link| link.digest() == other.digest())
    }
}
