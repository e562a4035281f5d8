import type { Matrix } from '../../matrix/matrix.js';
import { lacksWheel, pypiNameOf } from '../../matrix/packages.js';
import { allAccept, type Constraint, type Subject } from '../../model/constraint.js';
import { appliesTo, type CondaPackage, isListedFor, type Requirement } from '../../model/dependencies.js';
import type { Finding } from '../../model/finding.js';
import type { Target } from '../../model/installation.js';
import type { Project } from '../../model/project.js';

/** Whether a flag has chosen a version that the project's own constraints rule out. */
export function isMoved(constraints: readonly Constraint[], subject: Subject, version: string | null): boolean {
  return version !== null && !allAccept(constraints, subject, version);
}

/** Where a flag has moved Python off the project's own, lifts the pins that have no wheel for the new one. */
export function withWheellessPinsLifted(
  project: Project,
  { python, platform }: Target,
  matrix: Matrix,
): { project: Project; findings: Finding[] } {
  if (!isMoved(project.constraints, 'python', python)) return { project, findings: [] };
  const { requirements, conda, installer, overridden } = project.dependencies;
  const lifted: (Requirement | CondaPackage)[] = [];
  const lift = <T extends Requirement | CondaPackage>(pin: T, name: string): T => {
    if (!pin.specifier || overridden.includes(name) || !lacksWheel(matrix, { ...pin, name }, python)) return pin;
    lifted.push(pin);
    return { ...pin, specifier: '', locked: undefined };
  };
  const dependencies = {
    ...project.dependencies,
    requirements: requirements.map((each) => (appliesTo(each, python, platform) ? lift(each, each.name) : each)),
    conda: { ...conda, packages: conda.packages.map((each) => lift(each, pypiNameOf(matrix, each.name))) },
  };
  if (installer) {
    const omitted = lifted.filter((each) => isListedFor(installer, each)).map(({ name }) => name);
    dependencies.installer = { ...installer, omitted: [...installer.omitted, ...omitted] };
  }
  const findings = lifted.map(
    ({ name, origin: { label, file, line } }): Finding => ({
      code: 'no-wheel-for-python',
      severity: 'warning',
      message: `${label} has no wheel for Python ${python}, so the newest ${name} that fits is installed.`,
      fix: `--override '${name} SPEC' chooses another.`,
      file,
      line,
    }),
  );
  return { project: { ...project, dependencies }, findings };
}
