//! External components given from Python: classes that run in this process, and shell commands.

mod class;
mod factory;
mod value;

pub(crate) use factory::{Factory, FactoryDefinition};
