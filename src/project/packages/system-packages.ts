import type { Matrix } from '../../matrix/matrix.js';
import type { CondaPackage } from '../../model/dependencies.js';
import type { Commands } from '../hints/commands.js';

/** The apt packages that guides and scripts install, or whose programs the code runs, less those that conda brings. */
export function systemPackagesFor(
  commands: readonly Commands[],
  programsRun: readonly string[],
  fromConda: readonly CondaPackage[],
  matrix: Matrix,
): string[] {
  const told = commands.filter(({ document }) => document.kind !== 'dockerfile').map(({ system }) => system);
  const byApt = told.flatMap(({ apt }) => apt);
  const byConda = told.flatMap(({ conda }) => conda);
  return matrix.systemPackages
    .filter(
      ({ apt, aliases = [], conda = [], programs = [] }) =>
        [apt, ...aliases].some((name) => byApt.includes(name)) ||
        conda.some((name) => byConda.includes(name)) ||
        programs.some((name) => programsRun.includes(name)),
    )
    .filter(({ conda }) => !fromConda.some(({ name }) => conda?.includes(name)))
    .map(({ apt }) => apt)
    .sort();
}
