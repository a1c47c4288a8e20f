import { dirname } from "node:path";
import { followFolder } from "../common/home/follow-folder.ts";
import { hostToken } from "../common/home/host-token.ts";
import { hostSettings, type LoadedSettings, loadSettings, requireWorkspace } from "../common/home/load-settings.ts";
import { restartedEnvironment, restartedFlags } from "../common/home/serve-command.ts";
import { keysOf, SETTINGS, type SettingKey, type SettingValues, written } from "../common/home/settings.ts";
import { settingsPath } from "../common/home/settings-file.ts";
import { messageOf } from "../protocol/errors.ts";
import type { HostSettings } from "../protocol/host.ts";
import type { Flags, RestartRequest, RoleName, SettingsReport } from "../protocol/roles.ts";
import { report } from "./process.ts";

/** The settings of a running server or remote host. The live ones follow the file. */
export class RunningSettings {
  flags: Flags;
  readonly #keys: SettingKey[];
  readonly #cwd = process.cwd();
  #loaded: LoadedSettings;
  #fault: string | null = null;
  #changed: (host: HostSettings) => void = () => {};

  /** Throws if they cannot be started with. */
  constructor(role: RoleName, flags: Flags) {
    this.flags = flags;
    this.#keys = keysOf(role);
    this.#loaded = loadSettings(this.#keys, flags);
    requireWorkspace(this.host.workspace);
  }

  get values(): SettingValues {
    return this.#loaded.values;
  }

  get host(): HostSettings {
    return hostSettings(this.#loaded, this.#cwd);
  }

  follow(changed: (host: HostSettings) => void): void {
    this.#changed = changed;
    followFolder(dirname(settingsPath()), () => this.reload());
  }

  /** A broken file changes nothing, and is reported once. */
  reload(): void {
    let fresh: LoadedSettings;
    try {
      fresh = loadSettings(this.#keys, this.flags);
      this.#fault = null;
    } catch (error) {
      if (this.#fault !== messageOf(error)) report(`${messageOf(error)} The earlier settings stay in force.`);
      this.#fault = messageOf(error);
      return;
    }
    const before = this.host;
    for (const key of this.#keys.filter((key) => SETTINGS[key].live)) {
      Object.assign(this.#loaded.values, { [key]: fresh.values[key] });
      this.#loaded.sources[key] = fresh.sources[key];
    }
    if (!Bun.deepEquals(before, this.host)) this.#changed(this.host);
  }

  /** The settings that a restart would give. Throws if they cannot be started with. */
  after(request: RestartRequest): { flags: Flags; env: Record<string, string>; loaded: LoadedSettings } {
    const flags = restartedFlags(this.flags, request);
    const env = restartedEnvironment(process.env, request);
    const loaded = loadSettings(this.#keys, flags, env);
    requireWorkspace(loaded.values.workspace ?? this.#cwd);
    return { flags, env, loaded };
  }

  /** For a remote host, all of whose terminals' settings can change while it runs. Throws, and then nothing has changed. */
  adopt(request: RestartRequest): void {
    const { flags, env, loaded } = this.after(request);
    if (loaded.values.token_file) hostToken(loaded.values.token_file);
    for (const name of Object.keys(process.env)) if (!(name in env)) delete process.env[name];
    Object.assign(process.env, env);
    [this.flags, this.#loaded] = [flags, loaded];
    this.#changed(this.host);
  }

  describe(): SettingsReport {
    const { values, sources } = this.#loaded;
    const settings = this.#keys.map((key) => [key, { value: written(key, values[key]) ?? null, source: sources[key] }]);
    return { file: settingsPath(), fault: this.#fault, settings: Object.fromEntries(settings) };
  }
}
