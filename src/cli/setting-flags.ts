import { type Command, Option } from "commander";
import { flagOf, keysOf, SETTINGS, type SettingKey, variableOf, written } from "../common/home/settings.ts";
import type { Flags, RoleName } from "../protocol/roles.ts";

/** Gives the command a flag for each setting of these roles. The function returns those that were given. */
export function addSettingFlags(command: Command, ...roles: RoleName[]): () => Flags {
  const options = new Map<SettingKey, Option>();
  for (const key of new Set(roles.flatMap(keysOf))) {
    const { takes, about, choices, default: usual } = SETTINGS[key];
    if (takes === "list") continue;
    const option = new Option(takes === "switch" ? flagOf(key) : `${flagOf(key)} ${takes}`, about).env(variableOf(key));
    // Only for the help and for completion: `choices()` would refuse an empty variable.
    option.argChoices = choices && [...choices];
    command.addOption(usual ? option.default(usual, String(written(key, usual))) : option);
    options.set(key, option);
  }
  return () => {
    const given = [...options].filter(([, option]) => command.getOptionValueSource(option.attributeName()) === "cli");
    return Object.fromEntries(
      given.map(([key, option]) => [key, String(command.getOptionValue(option.attributeName()))]),
    );
  };
}
