import { loadMatrix } from '../../src/host/matrix.js';
import { builtinMatrix } from '../../src/matrix/builtin.js';
import type { Subject } from '../../src/model/constraint.js';
import { formatRequirement } from '../../src/model/dependencies.js';
import type { Project, ProjectOptions } from '../../src/model/project.js';
import type { Options } from '../../src/model/request.js';
import { PHASES } from '../../src/model/step.js';
import { readProject } from '../../src/project/read-project.js';
import { commandsOf } from '../../src/render/actions.js';
import { resolve } from '../../src/resolve/resolve.js';
import { folderWith } from '../support/cli.js';

export type Files = Record<string, string | Uint8Array>;

const TUNING = /\buv (?=pip )| --prefer-binary| --only-binary \S+| --find-links \S+\/torch(vision|audio)\//g;

export function read(files: Files, options: ProjectOptions = {}) {
  return readProject(folderWith(files), options, builtinMatrix);
}

export function requirementsOf(project: Project) {
  return project.dependencies.requirements.map(formatRequirement);
}

export function boundsOn(subject: Subject, all: Project['hints']) {
  return all.filter((each) => each.subject === subject).map(({ specifier }) => specifier);
}

/** Resolves a project, by default for an A100. */
export async function plan(files: Files, { matrix: overlay, ...options }: Options & { matrix?: string } = {}) {
  const matrix = await loadMatrix(overlay);
  const project = await readProject(folderWith(files), options, matrix);
  const resolution = resolve({ options: { gpu: ['A100'], ...options }, project }, matrix);
  const recipe = resolution.plan?.recipe;
  const steps = PHASES.flatMap((phase) => recipe?.steps.filter((step) => step.phase === phase) ?? []);
  const commands = steps.flatMap(({ actions }) => actions.flatMap(commandsOf).map(({ shell }) => shell));
  const holdsAt = commands.findIndex((command) => command.includes('> /opt/venv/constraints.txt'));
  return {
    ...resolution,
    torch: resolution.plan?.torch,
    python: resolution.plan?.python,
    commands,
    holds: commands[holdsAt] ?? '',
    /** What uv or pip is asked for once torch is held, as pip would be, without the options that only tune it. */
    installs: commands
      .slice(holdsAt + 1)
      .filter((command) => /\bpip install/.test(command) && !command.includes('--constraint /opt'))
      .map((command) => command.replace(TUNING, '')),
    copies: recipe?.steps.flatMap(({ copy = [] }) => copy) ?? [],
    apt: (recipe?.runtime ?? recipe?.build)?.packages ?? [],
    buildApt: recipe?.build.packages ?? [],
    codes: resolution.findings.map(({ code }) => code),
  };
}
