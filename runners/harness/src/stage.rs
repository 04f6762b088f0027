//! Workflow stages, each implemented by a built-in variant, a plugin or an external process.

use std::{
    any::{Any, TypeId},
    collections::BTreeMap,
    sync::Arc,
};

use rungs_packet::{Component, Fault, Role};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::registration::deserialize_settings;
use crate::{ComponentId, EXTERNAL, InvalidSetting, Settings};

/// A part that a plugin can replace: the component of a role, or a ladder's worlds.
pub trait Part: 'static {
    /// The name of the part's settings table.
    const TABLE: &'static str;
    /// The type that a plugin's factory returns.
    type Instance: ?Sized;
}

impl<R: Role> Part for R {
    const TABLE: &'static str = R::NAME;
    type Instance = dyn Component<R>;
}

type Factory<P> = Arc<dyn Fn(&Settings) -> Result<Box<<P as Part>::Instance>, Fault> + Send + Sync>;

/// How a part's settings select a plugin.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Selector {
    /// By the value of `variant`.
    Variant(String),
    /// By `external`, with the component's name if it has one.
    External(Option<String>),
}

/// Factories of plugin variants, keyed by role and variant name.
#[derive(Clone, Default)]
pub struct Plugins(BTreeMap<(TypeId, Selector), Arc<dyn Any + Send + Sync>>);

impl Plugins {
    /// Registers `variant`. `factory` receives the role's settings table, whose `options` key is
    /// reserved for the variant. It is called once per block of cases, from any thread.
    #[must_use]
    pub fn with<R: Role, C: Component<R> + 'static>(
        self,
        variant: &str,
        factory: impl Fn(&Settings) -> Result<C, Fault> + Send + Sync + 'static,
    ) -> Self {
        self.with_part::<R>(variant, move |settings| Ok(Box::new(factory(settings)?)))
    }

    /// Like [`Plugins::with`], for any [`Part`].
    #[must_use]
    pub fn with_part<P: Part>(
        self,
        variant: &str,
        factory: impl Fn(&Settings) -> Result<Box<P::Instance>, Fault> + Send + Sync + 'static,
    ) -> Self {
        self.insert_factory::<P>(Selector::Variant(variant.into()), Arc::new(factory))
    }

    /// Registers the `factory` used whenever the table sets [`EXTERNAL`] to `name`, or to `true`
    /// if `name` is `None`, regardless of `variant`.
    #[must_use]
    pub fn with_external<P: Part>(
        self,
        name: Option<&str>,
        factory: impl Fn(&Settings) -> Box<P::Instance> + Send + Sync + 'static,
    ) -> Self {
        self.insert_factory::<P>(
            Selector::External(name.map(str::to_owned)),
            Arc::new(move |settings| Ok(factory(settings))),
        )
    }

    fn insert_factory<P: Part>(mut self, selector: Selector, factory: Factory<P>) -> Self {
        self.0.insert((TypeId::of::<P>(), selector), Arc::new(factory));
        self
    }

    fn get_factory<P: Part>(&self, selector: Selector) -> Option<Factory<P>> {
        self.0.get(&(TypeId::of::<P>(), selector))?.downcast_ref().cloned()
    }
}

/// One part's validated settings. `G` is the built-in implementation's validated settings type.
pub struct Stage<P: Part, G> {
    /// The validated settings. They also provide the budget for a plugin variant.
    pub settings: G,
    table: Settings,
    external: Option<ComponentId>,
    is_plugin: bool,
    factory: Option<Factory<P>>,
}

impl<P: Part, G> Stage<P, G> {
    /// Deserializes `table` as `S` and calls `validate`. Returns `None` if `variant` is `removed`.
    ///
    /// # Errors
    /// Reports the invalid key, prefixed with the table name.
    pub fn from_table<S: DeserializeOwned>(
        table: &Settings,
        plugins: &Plugins,
        validate: impl FnOnce(S) -> Result<G, InvalidSetting>,
    ) -> Result<Option<Self>, InvalidSetting> {
        let prefix_key = |InvalidSetting { key, cause }| InvalidSetting {
            key: format!("{}.{key}", P::TABLE),
            cause,
        };
        let mut table = table.clone();
        let external =
            ComponentId::from_setting(P::TABLE, &table.remove(EXTERNAL).unwrap_or_default())
                .map_err(|message| prefix_key(InvalidSetting::new(EXTERNAL, message)))?;
        let variant = table.get("variant").and_then(Value::as_str);
        let removed = variant == Some("removed");
        // A plugin must not shadow a built-in variant, which a registered rung may specify.
        let unknown = variant.filter(|&name| {
            deserialize_settings::<S>(Settings::from_iter([("variant".into(), name.into())]))
                .is_err()
        });
        let factory = match &external {
            Some(id) => plugins.get_factory::<P>(Selector::External(id.name.clone())),
            None => {
                unknown.and_then(|name| plugins.get_factory::<P>(Selector::Variant(name.into())))
            }
        };
        if let Some(id) = external.as_ref().filter(|_| !removed && factory.is_none()) {
            let message = format!(
                "requires an external component: give --component {id}=COMMAND, or `components=` in Python"
            );
            return Err(prefix_key(InvalidSetting::new(EXTERNAL, message)));
        }
        let is_plugin = unknown.is_some() && factory.is_some();
        let mut built_in_settings = table.clone();
        built_in_settings.remove("options");
        if is_plugin || removed {
            built_in_settings.remove("variant");
        }
        let settings =
            deserialize_settings(built_in_settings).and_then(validate).map_err(prefix_key)?;
        Ok((!removed).then_some(Self { settings, table, external, is_plugin, factory }))
    }

    /// Formats the producer of the stage's packets: `role/variant`, `role/external` or
    /// `role/external:name`.
    pub fn format_producer(&self) -> String {
        match (&self.external, self.table.get("variant").and_then(Value::as_str)) {
            (Some(ComponentId { name: Some(name), .. }), _) => {
                format!("{}/{EXTERNAL}:{name}", P::TABLE)
            }
            (Some(_), _) => format!("{}/{EXTERNAL}", P::TABLE),
            (None, Some(variant)) => format!("{}/{variant}", P::TABLE),
            (None, None) => P::TABLE.into(),
        }
    }

    /// Returns whether the variant is a plugin, whose behaviour `settings` does not describe.
    pub fn is_plugin(&self) -> bool {
        self.is_plugin
    }

    /// Instantiates the plugin or external part, or returns `None` if the stage is built in.
    ///
    /// # Errors
    /// Fails if the factory fails.
    pub fn create_plugin(&self) -> Result<Option<Box<P::Instance>>, Fault> {
        self.factory.as_ref().map(|factory| factory(&self.table)).transpose()
    }

    /// Instantiates the plugin or external component, or otherwise calls `built_in`.
    ///
    /// # Errors
    /// Fails if the plugin's factory fails.
    pub fn create_component(
        &self,
        built_in: impl FnOnce(&G) -> Box<P::Instance>,
    ) -> Result<Box<P::Instance>, Fault> {
        Ok(self.create_plugin()?.unwrap_or_else(|| built_in(&self.settings)))
    }

    /// Returns whether `left` and `right` (`None` if removed) are equal after defaults are applied.
    /// Built-in parts are compared with `is_equal`, and plugins by their raw settings tables.
    pub fn are_equivalent(
        left: Option<&Self>,
        right: Option<&Self>,
        is_equal: fn(&G, &G) -> bool,
    ) -> bool {
        match (left, right) {
            (Some(a), Some(b)) if a.factory.is_none() && b.factory.is_none() => {
                is_equal(&a.settings, &b.settings)
            }
            _ => left == right,
        }
    }
}

impl<P: Part, G> PartialEq for Stage<P, G> {
    fn eq(&self, other: &Self) -> bool {
        (&self.table, &self.external) == (&other.table, &other.external)
    }
}
