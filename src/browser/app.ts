/** The script of every page. It listens on the document, so markup that htmx swaps in needs no wiring. */
import "htmx.org";
import "./time.ts";
import { startAttention } from "./attention.ts";
import { startCopyButtons } from "./copy.ts";
import { startDialogs } from "./dialog.ts";
import { startDrawer } from "./drawer.ts";
import { startKeys } from "./keys.ts";
import { startLive } from "./live.ts";
import { startPreferences } from "./preferences.ts";
import { startRequests } from "./requests.ts";
import { startStage } from "./stage.ts";
import { startSwitcher } from "./switcher.ts";
import { startViewport } from "./viewport.ts";

startDrawer();
startViewport();
startCopyButtons();
startDialogs();
startRequests();
startSwitcher();
startKeys();
startStage();
startPreferences();
startAttention();
startLive();
