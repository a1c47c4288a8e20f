import type { View } from "../../../../views/document.tsx";
import { ProjectPage, RemovedProject, UnreadableProject } from "../../../../views/project.tsx";
import { Projects } from "../../../../views/projects.tsx";
import { Rename } from "../../../../views/rename.tsx";
import { REFRESH_HEADER } from "../../../common/pages/headers.ts";
import { alreadyGone, done, goTo, html, listAll, type PageRoutes, page, refusal, warningOf } from "./responses.tsx";

export const projectRoutes: PageRoutes = {
  "GET /projects": (asked) =>
    page(asked, async () => {
      const [projects, hosts] = await Promise.all([
        listAll(asked.visit, "listProjects"),
        listAll(asked.visit, "listHosts"),
      ]);
      return {
        title: "Projects",
        follows: ["project", "host"],
        content: <Projects projects={projects} hosts={hosts} />,
      };
    }),

  async "POST /projects"({ visit, fields }) {
    const { id } = await visit.call("addProject", { input: { ...fields, path: fields.path?.trim() } });
    return goTo(visit, `projects/${id}`);
  },

  "GET /projects/:id": (asked) =>
    page(asked, async ({ projects }) => {
      const project = await asked.visit.call("getProject", { id: asked.id }).catch(refusal);
      if ("trust" in project && project.problem) {
        return { title: project.label, content: <UnreadableProject project={project} problem={project.problem} /> };
      }
      if ("trust" in project) {
        // What is under review must not change beneath the reader: the button trusts the hash that was shown.
        const follows: View["follows"] = project.trust === "trusted" ? ["project"] : [];
        // A set-up ends with its terminal.
        if (follows.length > 0 && project.worktrees.some(({ setup }) => setup === "running")) follows.push("terminal");
        return { title: project.label, follows, content: <ProjectPage project={project} /> };
      }
      const known = projects.find(({ id }) => id === asked.id);
      if (!known && !asked.request.headers.has(REFRESH_HEADER)) throw project;
      // An error would make the open page reload, in a race with the redirect that follows a removal.
      if (!known) return { title: "Projects", content: <RemovedProject /> };
      return {
        title: known.label,
        follows: ["host"],
        content: <UnreadableProject project={known} problem={project.message} />,
      };
    }),

  async "GET /projects/:id/rename"({ visit, id }) {
    const project = await visit.call("getProject", { id });
    return html(<Rename url={`projects/${id}/rename`} label={project.label} name={project.name} />);
  },

  async "POST /projects/:id/rename"({ visit, id, fields }) {
    return done(warningOf(await visit.call("updateProject", { id, input: { name: fields.name ?? "" } })));
  },

  async "POST /projects/:id/trust"({ visit, id, fields }) {
    await visit.call("trustProject", { id, input: fields });
    return done();
  },

  async "POST /projects/:id/reject"({ visit, id }) {
    await visit.call("rejectProject", { id });
    return done();
  },

  async "POST /projects/:id/remove"({ visit, id }) {
    await visit.call("removeProject", { id }).catch(alreadyGone);
    return goTo(visit, "projects");
  },

  async "POST /projects/:id/worktrees"({ visit, id, fields }) {
    await visit.call("createWorktree", { id, input: { ...fields, sandbox: "sandbox" in fields } });
    return done();
  },
};
