import type { Matrix } from '../matrix/matrix.js';
import { pypiNameOf } from '../matrix/packages.js';
import type { Origin } from '../model/constraint.js';
import { type Dependencies, isListedFor, type Requirement } from '../model/dependencies.js';
import type { Finding } from '../model/finding.js';
import type { Project } from '../model/project.js';
import { describeChange, type Repair } from '../model/repair.js';
import { overlaps } from '../model/specifier.js';

/** Takes requirements out, and out of the project's own files too, which can then no longer be installed whole. */
function without(dependencies: Dependencies, removed: readonly Requirement[]): Dependencies {
  const { installer, requirements } = dependencies;
  const omitted = removed.filter((each) => installer && isListedFor(installer, each)).map(({ name }) => name);
  return {
    ...dependencies,
    requirements: requirements.filter((each) => !removed.includes(each)),
    installer: installer && { ...installer, omitted: [...installer.omitted, ...omitted] },
  };
}

function adding(dependencies: Dependencies, ...added: Requirement[]): Dependencies {
  return { ...dependencies, requirements: [...dependencies.requirements, ...added] };
}

function bounded(project: Project, bound: Requirement, problem: string, matrix: Matrix): Project {
  const { name, specifier } = bound;
  const { requirements, conda, limits } = project.dependencies;
  const clashes = (other: { specifier: string }): boolean => !overlaps(other.specifier, specifier);
  const pins = requirements.filter((each) => each.name === name && clashes(each));
  const byConda = conda.packages.filter((each) => pypiNameOf(matrix, each.name) === name);
  const findings = [...pins, ...byConda.filter(clashes)].map(
    ({ origin: { label, file, line } }): Finding => ({
      code: 'requirement-changed',
      severity: 'warning',
      message: `${label} is replaced by ${name}${specifier}, to repair this: ${problem}`,
      fix: `Change the pin, or insist on it with --override '${label}'.`,
      file,
      line,
    }),
  );
  const dependencies: Dependencies = {
    ...without(project.dependencies, pins),
    conda: { ...conda, packages: conda.packages.filter((each) => !byConda.includes(each)) },
    limits: limits.filter((each) => each.name !== name || !clashes(each)),
    overridden: [...project.dependencies.overridden, name],
  };
  const requirement = { ...bound, extras: pins[0]?.extras ?? [], alone: pins[0]?.alone };
  return { ...project, dependencies: adding(dependencies, requirement), findings: [...project.findings, ...findings] };
}

function repaired(project: Project, { change, problem }: Repair, matrix: Matrix): Project {
  const origin: Origin = { label: `the repair "${describeChange(change)}"` };
  const { dependencies } = project;
  const requirement = (name: string, specifier = ''): Requirement => ({ name, specifier, extras: [], origin });
  const named = (name: string): Requirement[] => dependencies.requirements.filter((each) => each.name === name);
  switch (change.kind) {
    case 'add':
      return { ...project, dependencies: adding(dependencies, requirement(change.name, change.specifier)) };
    case 'bound':
      return bounded(project, requirement(change.name, change.specifier), problem, matrix);
    case 'drop':
      return { ...project, dependencies: without(dependencies, named(change.name)) };
    case 'unisolate': {
      const own = named(change.name);
      const marked = (own.length > 0 ? own : [requirement(change.name)]).map((each) => ({ ...each, unisolated: true }));
      const others = { ...dependencies, requirements: dependencies.requirements.filter((each) => !own.includes(each)) };
      return { ...project, dependencies: adding(others, ...marked, ...change.tools.map((tool) => requirement(tool))) };
    }
    case 'drop-apt': {
      const systemPackages = dependencies.systemPackages?.filter((name) => name !== change.name);
      return { ...project, dependencies: { ...dependencies, systemPackages } };
    }
    case 'torch':
      return {
        ...project,
        constraints: [...project.constraints, { subject: 'torch', specifier: change.specifier, origin }],
      };
    // These change the recipe, and nothing that the project says.
    case 'apt':
    case 'build-tools':
    case 'date':
      return project;
  }
}

/** The project as if its own files said what the repairs do. */
export function withRepairs(project: Project, repairs: readonly Repair[], matrix: Matrix): Project {
  return repairs.reduce((current, repair) => repaired(current, repair, matrix), project);
}
