// A worker's executor and task processes for each run that it takes part in. Each run imports the module afresh, since
// the module, or a file that it reads as it loads, may have changed since the last.
import { PipelineError } from "@weft/core/pipeline";
import type { RunEvent } from "@weft/pipelines-runner";
import {
  Executor,
  type ModuleAddress,
  ModulePool,
  type RunRecord,
  type Store,
} from "@weft/pipelines-runner/internal";

export interface SessionSetup {
  readonly store: Store;
  /** This machine's copies of the modules that it serves. With none, a run's module is looked for at its own path. */
  readonly modules: readonly ModuleAddress[];
  readonly parallelism: number;
  readonly loader?: string;
  readonly plugins?: readonly string[];
  readonly onEvent?: (event: RunEvent, run: string) => void;
}

interface Session {
  readonly opened: Promise<{ executor: Executor; pool?: ModulePool }>;
  users: number;
  timer?: NodeJS.Timeout;
}

/** Only one worker hears that a run has ended. The others let go of it after a while. */
const IDLE_MS = 60_000;
const MAX_IDLE_SESSIONS = 2;

export class Sessions {
  readonly #setup: SessionSetup;
  readonly #sessions = new Map<string, Session>();

  constructor(setup: SessionSetup) {
    this.#setup = setup;
  }

  async use<Result>(run: string, id: string, work: (executor: Executor) => Promise<Result>): Promise<Result> {
    const session = this.#sessions.get(id) ?? { opened: this.#open(run), users: 0 };
    this.#sessions.delete(id);
    this.#sessions.set(id, session);
    clearTimeout(session.timer);
    session.users++;
    try {
      return await work((await session.opened).executor);
    } finally {
      if (--session.users === 0) session.timer = setTimeout(() => void this.close(id), IDLE_MS).unref();
      const idle = [...this.#sessions].filter(([, { users }]) => users === 0);
      for (const [old] of idle.slice(0, -MAX_IDLE_SESSIONS)) void this.close(old);
    }
  }

  async close(id: string): Promise<void> {
    const session = this.#sessions.get(id);
    this.#sessions.delete(id);
    clearTimeout(session?.timer);
    await (await session?.opened.catch(() => undefined))?.pool?.close();
  }

  async closeAll(): Promise<void> {
    await Promise.all([...this.#sessions.keys()].map((id) => this.close(id)));
  }

  async #open(id: string): Session["opened"] {
    const { store, onEvent } = this.#setup;
    const run = store.run(id);
    const record = run.read();
    const pool = record.module && (await this.#poolFor(record.module));
    return {
      pool,
      executor: new Executor({ store, run, record, pool, onEvent: (event) => onEvent?.(event, id) }),
    };
  }

  async #poolFor(wanted: NonNullable<RunRecord["module"]>): Promise<ModulePool> {
    const { modules, loader, plugins, parallelism } = this.#setup;
    const candidates = modules.length > 0 ? modules.map(({ file }) => file) : [wanted.file];
    let failure: unknown;
    for (const file of candidates) {
      try {
        const pool = await ModulePool.open(
          { file, export: wanted.export },
          { loader, plugins, size: parallelism },
        );
        if (pool.digest === wanted.digest) return pool;
        await pool.close();
      } catch (error) {
        failure = error;
      }
    }
    if (failure && candidates.length === 1) throw failure;
    throw new PipelineError(
      `The worker's ${candidates.join(", ")} is not the code that the run was started with.`,
      {
        fix: `Give every worker the same version of ${wanted.file} and of the files that it imports, and resume the run.`,
        site: null,
      },
    );
  }
}
