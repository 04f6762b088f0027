"""Loads the configuration file that the command line names, as ALFWorld's scripts do."""

import argparse
from contextlib import suppress
from typing import Any

from rungs._native import InputError


def load_config() -> dict[str, Any]:
    """Parses `sys.argv` as `CONFIG_FILE [-p section.key=value ...]`, and returns the settings.

    An override is parsed as YAML, unless the value that it replaces is a string.
    """
    parser = argparse.ArgumentParser()
    parser.add_argument("config_file", help="the YAML configuration file")
    parser.add_argument(
        "-p",
        "--params",
        nargs="+",
        action="extend",
        default=[],
        metavar="section.key=value",
        help="settings that override those of the file",
    )
    arguments = parser.parse_args()
    try:
        with open(arguments.config_file, "rb") as file:
            config = _parse_yaml(file, arguments.config_file)
    except OSError as error:
        raise InputError(f"{arguments.config_file}: cannot be read: {error.strerror}") from None
    if not isinstance(config, dict):
        raise InputError(f"{arguments.config_file}: the top level must be a YAML mapping")
    for override in arguments.params:
        _apply_override(config, override)
    return config


def _apply_override(config: dict[str, Any], override: str) -> None:
    name, separator, text = override.partition("=")
    if not separator:
        raise InputError(f"-p {override}: expected section.key=value")
    *section_names, key = name.split(".")
    section = config
    for section_name in section_names:
        if not isinstance(section.get(section_name), dict):
            raise InputError(f"-p {override}: the configuration has no section {section_name!r}")
        section = section[section_name]
    previous = section.get(key)
    section[key] = text if isinstance(previous, str) else _parse_yaml(text, f"-p {override}")
    # YAML 1.1 parses `1e-4` as a string.
    if isinstance(previous, int | float) and isinstance(section[key], str):
        with suppress(ValueError):
            section[key] = float(text)


def _parse_yaml(source: Any, source_name: str) -> Any:
    import yaml  # Only `load_config` needs it, so other users skip its import time.

    try:
        return yaml.safe_load(source)
    except yaml.YAMLError as error:
        raise InputError(f"{source_name}: invalid YAML: {error}") from None
