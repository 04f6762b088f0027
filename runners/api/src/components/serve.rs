//! Components served over the packet protocol.

use std::io::{self, BufRead, Write};

use rungs_packet::extend::{DecisionsRole, GateRole, MemoryRole, PlannerRole, ProbesRole};
use rungs_packet::{
    Role, clic::Clic, dial::DialUrl, monitor::Monitor, optic::Optic, relic::Relic,
    text_game::Composer,
};
use rungs_process::{FromSealed, Server, Settings};
use serde::de::DeserializeOwned;

use super::external::ComponentFactory;
use crate::{Error, Result};

fn parse_settings<S: DeserializeOwned>(mut table: Settings) -> serde_json::Result<S> {
    table.remove("options");
    serde_json::from_value(table.into())
}

/// Responds on `output` to the packets in `input`, until `input` ends.
///
/// # Errors
/// If a packet or its settings are invalid, or `output` cannot be written.
pub fn serve_components(input: impl BufRead, output: impl Write) -> Result<()> {
    let server = Server::default()
        .with::<Clic>(|table| {
            Ok(parse_settings::<rungs_clic::Settings>(table)?.into_validated()?.create_component())
        })
        .with::<Optic>(|table| {
            Ok(parse_settings::<rungs_optic::Settings>(table)?.into_validated()?.create_component())
        })
        .with::<Relic>(|table| {
            Ok(parse_settings::<rungs_relic::Settings>(table)?.into_validated()?.create_component())
        })
        .with::<Monitor>(|table| {
            Ok(parse_settings::<rungs_relic::monitor::Settings>(table)?
                .into_validated()?
                .create_component())
        })
        .with::<Composer>(|table| {
            Ok(Box::new(rungs_relic::schema::Relic::new(
                parse_settings(table)?,
                rungs_text_skills::count_valid_stages,
            )?))
        })
        .with::<DialUrl>(|table| {
            let settings =
                parse_settings::<rungs_dial_url::Settings>(table)?.validate_settings()?;
            Ok(Box::new(rungs_dial_url::Diagnoser::new(settings)))
        })
        .with::<MemoryRole>(|table| {
            let settings = parse_settings::<rungs_dial_url::latent::Settings>(table)?
                .into_validated()
                .map_err(|(key, cause)| format!("`{key}` {cause}"))?;
            Ok(Box::new(rungs_dial_url::latent::MemoryLearner::new(settings)))
        })
        .with::<DecisionsRole>(|table| {
            parse_settings::<rungs_clic::aliasing::Settings>(table)?;
            Ok(Box::new(rungs_clic::aliasing::AliasFinder))
        })
        .with::<ProbesRole>(|table| {
            parse_settings::<rungs_optic::routes::Settings>(table)?;
            Ok(Box::new(rungs_optic::routes::RouteFinder))
        })
        .with::<PlannerRole>(|table| {
            parse_settings::<rungs_relic::planner::Settings>(table)?;
            Ok(Box::new(rungs_relic::planner::Planner))
        })
        .with::<GateRole>(|table| {
            Ok(Box::new(rungs_relic::returns::ReturnGate::new(parse_settings(table)?)))
        });
    run_server(&server, input, output)
}

/// Like [`serve_components`], for the instances of `factory`.
///
/// # Errors
/// If a packet is invalid, the component faults, or `output` cannot be written.
pub fn serve_external_component(
    factory: &impl ComponentFactory,
    input: impl BufRead,
    output: impl Write,
) -> Result<()> {
    fn add_role<R: Role<Upstream: FromSealed>>(
        server: Server,
        factory: &impl ComponentFactory,
    ) -> Server {
        let factory = factory.clone();
        server.with::<R>(move |settings| Ok(factory.create_component(&settings)))
    }
    let roles = [
        add_role::<Clic>,
        add_role::<Optic>,
        add_role::<Relic>,
        add_role::<Monitor>,
        add_role::<Composer>,
        add_role::<DialUrl>,
        add_role::<MemoryRole>,
        add_role::<DecisionsRole>,
        add_role::<ProbesRole>,
        add_role::<PlannerRole>,
        add_role::<GateRole>,
    ];
    let server = roles.iter().fold(Server::default(), |server, add_role| add_role(server, factory));
    run_server(&server, input, output)
}

fn run_server(server: &Server, input: impl BufRead, output: impl Write) -> Result<()> {
    server.serve(input, output).map_err(|error| {
        error
            .downcast::<io::Error>()
            .map_or_else(Error::input, |error| Error::from_write_error(*error))
    })
}
