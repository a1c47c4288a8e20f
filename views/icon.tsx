import { raw } from "hono/html";
import type { JSX } from "hono/jsx/jsx-runtime";
import {
  Bot,
  Check,
  ChevronRight,
  Columns2,
  Container,
  Copy,
  Database,
  Ellipsis,
  ExternalLink,
  Folder,
  FolderGit2,
  GitBranch,
  KeyRound,
  LayoutGrid,
  Link,
  Lock,
  Menu,
  MonitorSmartphone,
  Pencil,
  Pin,
  Play,
  Plus,
  Rocket,
  RotateCw,
  ScrollText,
  Search,
  Server,
  Settings,
  SquareTerminal,
  TriangleAlert,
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
  check: Check,
  close: X,
  command: ChevronRight,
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
  more: Ellipsis,
  overview: LayoutGrid,
  people: Users,
  person: User,
  project: FolderGit2,
  rename: Pencil,
  resume: RotateCw,
  search: Search,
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
