import type { JSX } from "hono/jsx/jsx-runtime";
import type { Me } from "../../src/protocol/server.ts";
import { Choice, ErrorSlot, Field, Select, Sheet, Submit, TextInput } from "../parts.tsx";

/** The browser fills these in and keeps them. The server learns only of a push subscription. */
export function General({ me, version }: { me: Me; version: string }): JSX.Element {
  return (
    <>
      <form id="preferences" class="stack preferences" hx-morph-skip>
        <div>
          <h2>Appearance</h2>
          <p class="muted">Kept in this browser, and applied at once.</p>
        </div>
        <div class="fields">
          <Field label="Theme">
            <Select
              name="theme"
              options={[
                ["system", "System"],
                ["dark", "Dark"],
                ["light", "Light"],
              ]}
            />
          </Field>
          <Field label="Terminal font size">
            <input type="number" name="fontSize" />
          </Field>
          <Field label="Terminal font">
            <TextInput name="fontFamily" placeholder="Automatic" />
          </Field>
          <Field label="Renderer">
            <Select
              name="renderer"
              options={[
                ["auto", "Automatic"],
                ["webgl", "WebGL"],
                ["dom", "DOM"],
              ]}
            />
          </Field>
        </div>
        <h2>Behaviour</h2>
        <div class="stack">
          <Choice
            name="notifications"
            label="Notify me"
            hint="When a terminal needs input, is done or has failed. Notifications name it, and never quote it."
          />
          <div id="pushed" class="row wrap" hidden>
            <span class="record hint">This browser is told with no page open, until its login ends.</span>
            <button id="test-push" type="button" class="button small">
              Send a test
            </button>
          </div>
          <p id="not-pushed" class="hint" hidden>
            This browser is told only while yard is open in some tab. Turn this off and on to try push.
          </p>
          <ErrorSlot />
        </div>
        <Choice
          name="screenReader"
          label="Screen-reader mode"
          hint="Makes terminal output readable by assistive technology."
        />
        <Choice
          name="predictEcho"
          label="Predict echo"
          hint="On a slow connection, what you type shows at once, underlined until the program confirms it."
        />
        <Choice name="copyOnSelect" label="Copy on select" hint="Selecting text in a terminal copies it." />
        <Choice
          name="optionIsMeta"
          label="Option is Meta"
          hint="On a Mac, Option sends Meta instead of typing accents."
        />
      </form>
      <section class="stack">
        <h2>Keyboard</h2>
        <yard-shortcuts hx-morph-skip />
      </section>
      <form class="panel row" method="post" action="logout">
        <p class="record">
          Logged in as <strong data-volatile>{me.name}</strong>, {me.role === "admin" ? "an administrator" : "a member"}
          .{" "}
          <span class="muted" data-volatile>
            yard {version}
          </span>
        </p>
        <Submit plain>Log out</Submit>
      </form>
    </>
  );
}

export function ShortcutHelp(): JSX.Element {
  return (
    <Sheet title="Keyboard shortcuts">
      <yard-shortcuts />
    </Sheet>
  );
}
