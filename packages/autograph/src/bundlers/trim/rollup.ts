// Trimming under Vite and Rollup. The first of Weft's files to be loaded waits until all the page's code has been.
import { ArgumentError } from "@weft/core/internal/environment";
import { existsSync, readFileSync } from "node:fs";
import { isTrimmed } from "./files.ts";
import type { Page } from "./page.ts";
import type { Plan } from "./plan.ts";

/** What this needs of a hook's context, which Rollup and Rolldown have in common. */
interface Context {
  getModuleIds(): Iterable<string>;
  getModuleInfo(id: string): { readonly isEntry: boolean; readonly isExternal?: boolean } | null;
  load(options: { id: string }): Promise<{ readonly code: string | null }>;
  resolve(specifier: string, importer: string): Promise<{ id: string; external: unknown } | null>;
}

export interface TrimHooks {
  buildStart(): void;
  load(this: Context, id: string): Promise<{ code: string; map?: string } | undefined>;
  buildEnd(this: Context, error?: Error): Promise<void>;
}

/** What Vite adds to a hook's context. */
interface ViteContext {
  readonly environment?: {
    readonly config: {
      readonly command: string;
      readonly consumer: string;
      readonly build: { readonly minify: unknown; readonly lib: unknown };
    };
  };
}

/** The development server has no whole bundle to go by, so it never trims. */
export function isTrimmedByVite({ environment }: ViteContext, trim: boolean | undefined): boolean {
  if (environment?.config.command !== "build") return false;
  const { consumer, build } = environment.config;
  return trim ?? (consumer === "client" && Boolean(build.minify) && !build.lib);
}

export function trimHooks(isOn: (context: object) => boolean, keep: readonly string[]): TrimHooks {
  let plan: Promise<Plan> | undefined;
  const read = new Set<string>();
  return {
    buildStart() {
      plan = undefined;
      read.clear();
    },
    async load(id) {
      if (!isOn(this) || !isTrimmed(id)) return undefined;
      const code = (await (plan ??= makePlan(this, read, keep))).get(id);
      if (code === undefined) return undefined;
      return { code, map: existsSync(`${id}.map`) ? readFileSync(`${id}.map`, "utf8") : undefined };
    },
    async buildEnd(error) {
      if (error || !(await plan)?.size) return;
      const late = [...this.getModuleIds()].find((id) => this.getModuleInfo(id)?.isEntry && !read.has(id));
      if (late === undefined) return;
      throw new ArgumentError(`${late} became an entry after Weft had been trimmed for the others.`, {
        fix: "Give Weft's plugin the option trim: false.",
        site: null,
      });
    },
  };
}

async function makePlan(context: Context, read: Set<string>, keep: readonly string[]): Promise<Plan> {
  const [{ Page }, { planFor }] = await Promise.all([import("./page.ts"), import("./plan.ts")]);
  const page = new Page();
  const unread = (): string[] =>
    [...context.getModuleIds()].filter((id) => !read.has(id) && context.getModuleInfo(id)?.isEntry);
  for (let ids = unread(); ids.length > 0; ids = unread()) {
    page.isOpen ||= ids.some(isTrimmed);
    await Promise.all(ids.map((id) => readFrom({ id }, page, context, read)));
  }
  return planFor(page, keep, async (specifier, importer) => {
    const found = await context.resolve(specifier, importer);
    // A module that the `browser` field switches off gets an id that is no file.
    return found && (found.external || existsSync(found.id)) ? found.id : undefined;
  });
}

/** Reads a module of the page's, and all that it leads to but the trimmed files. */
async function readFrom(
  resolved: { id: string },
  page: Page,
  context: Context,
  read: Set<string>,
): Promise<void> {
  const { id } = resolved;
  if (read.has(id)) return;
  read.add(id);
  if (isTrimmed(id)) return;
  const { code } = await context.load(resolved);
  const imports = page.read(/\.json$/.test(id) && /^\s*[[{]/.test(code ?? "") ? `(${code})` : (code ?? ""));
  await Promise.all(
    imports.map(async ({ specifier, names }) => {
      const found = await context.resolve(specifier, id).catch(() => null);
      if (!found || found.external) return;
      if (isTrimmed(found.id)) page.use(found.id, names);
      else await readFrom(found, page, context, read);
    }),
  );
}
