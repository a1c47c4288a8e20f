import { raw } from "hono/html";
import type { JSX } from "hono/jsx/jsx-runtime";
import {
  Blend,
  Bot,
  Check,
  ChevronRight,
  Columns2,
  Container,
  Copy,
  Database,
  Ellipsis,
  ExternalLink,
  FileDiff,
  Folder,
  FolderGit2,
  GitBranch,
  GitMerge,
  KeyRound,
  LayoutGrid,
  Link,
  Lock,
  Menu,
  MessageSquarePlus,
  MonitorSmartphone,
  Pencil,
  Pin,
  Play,
  Plus,
  RefreshCw,
  Rocket,
  RotateCw,
  ScrollText,
  Search,
  SendHorizontal,
  Server,
  Settings,
  SquareTerminal,
  Trash2,
  TriangleAlert,
  Upload,
  User,
  Users,
  X,
} from "lucide-static";

const ICONS = {
  shell: SquareTerminal,
  agent: Bot,
  service: Container,
  database: Database,
  action: Play,
  add: Plus,
  audit: ScrollText,
  branch: GitBranch,
  changes: FileDiff,
  check: Check,
  close: X,
  command: ChevronRight,
  comment: MessageSquarePlus,
  copy: Copy,
  device: MonitorSmartphone,
  external: ExternalLink,
  folder: Folder,
  host: Server,
  keep: Pin,
  launch: Rocket,
  link: Link,
  lock: Lock,
  menu: Menu,
  merge: GitMerge,
  more: Ellipsis,
  overlap: Blend,
  overview: LayoutGrid,
  people: Users,
  person: User,
  project: FolderGit2,
  push: Upload,
  refresh: RefreshCw,
  remove: Trash2,
  rename: Pencil,
  resume: RotateCw,
  search: Search,
  send: SendHorizontal,
  settings: Settings,
  split: Columns2,
  token: KeyRound,
  warning: TriangleAlert,
};
export type IconName = keyof typeof ICONS;

/** What is inside each icon's `<svg>`: the stylesheet supplies the rest. */
const SHAPES = new Map(
  Object.entries(ICONS).map(([name, svg]) => [name, svg.replace(/^[\s\S]*?<svg[^>]*>|<\/svg>|\n\s*/g, "")]),
);

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      {raw(SHAPES.get(name))}
    </svg>
  );
}
