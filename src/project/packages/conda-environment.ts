import type { Matrix } from '../../matrix/matrix.js';
import { familiesProviding, familyOf, findRole, pypiNameOf, wheelVersions } from '../../matrix/packages.js';
import { unique } from '../../model/collections.js';
import { type CondaPackage, type Dependencies, normalizeName } from '../../model/dependencies.js';
import type { Finding } from '../../model/finding.js';
import type { Manifest } from '../manifests/manifest.js';
import type { Override } from './amend.js';
import { findingAt } from './finding.js';

/** conda-forge has what Anaconda's channels have, without their terms of use; torch's are not needed without torch. */
const REPLACED_CHANNELS =
  /^(conda-forge|defaults|nodefaults|main|anaconda|pytorch.*|nvidia.*|pyg|xformers|fvcore|iopath|bottler|rusty1s|open3d-admin|huggingface)$|\/(pkgs\/\w+|conda-forge|pytorch)\/?$/;

/** The packages to install with conda. An export's hundreds, each pinned for another machine, would not solve. */
export function condaEnvironment(
  manifests: readonly Manifest[],
  imports: readonly string[],
  byPip: readonly string[],
  overrides: Map<string, Override>,
  matrix: Matrix,
): { conda: Dependencies['conda']; findings: Finding[] } {
  const isExport = manifests.some(({ conda }) => conda?.exported);
  const imported = new Set(isExport ? imports.flatMap((module) => familiesProviding(matrix, module)) : []);
  const findings: Finding[] = [];
  const isProgram = ({ name }: CondaPackage): boolean =>
    findRole(matrix, 'conda', normalizeName(name))?.role === 'program';
  const isUsed = (each: CondaPackage): boolean => {
    const name = pypiNameOf(matrix, each.name);
    return isProgram(each) || imported.has(familyOf(matrix, name)) || wheelVersions(matrix, name, '3.10') !== undefined;
  };

  const packages = manifests.flatMap(({ conda, files: [file] }) => {
    if (!conda) return [];
    const kept = conda.exported ? conda.packages.filter(isUsed) : conda.packages;
    if (conda.exported) {
      const message = `This is an export of a whole environment; of its conda packages, the ${kept.length} that the project uses are installed, with what they need.`;
      findings.push(findingAt({ file }, 'requirement-changed', 'note', message));
    }
    return kept.flatMap((each): CondaPackage[] => {
      const name = pypiNameOf(matrix, each.name);
      const override = overrides.get(familyOf(matrix, name));
      const channel = each.channel && !REPLACED_CHANNELS.test(each.channel) ? each.channel : undefined;
      if (override && each.specifier) {
        findings.push(
          findingAt(
            each.origin,
            'constraint-overridden',
            'warning',
            `${override.origin.label} overrides the project's ${each.origin.label}`,
          ),
        );
      }
      if (byPip.includes(name) || override?.none || override?.url) return [];
      if (override) return [{ ...each, channel, specifier: override.specifier, origin: override.origin }];
      // Channels differ in which patch releases of a program they built.
      return [
        {
          ...each,
          channel,
          specifier: isProgram(each) ? each.specifier.replace(/^(==\d+\.\d+)\.\d.*/, '$1.*') : each.specifier,
        },
      ];
    });
  });
  const others = manifests
    .flatMap(({ conda }) => conda?.channels ?? [])
    .filter((channel) => !REPLACED_CHANNELS.test(channel));
  return { conda: { channels: unique(['conda-forge', ...others]), packages }, findings };
}

/** Variables that describe the author's machine, or that the image sets for its own Python and CUDA. */
const MACHINE_VARIABLE =
  /^(PATH|HOME|CPATH|CC|CXX|LIBRARY_PATH|LD_\w+|PYTHONHOME|VIRTUAL_ENV|CONDA_\w+|NVIDIA_\w+|CUDA_(HOME|PATH|VISIBLE_DEVICES)|TORCH_CUDA_ARCH_LIST)$/;

/** What the environment files' `variables` set, less what would break the image. */
export function condaVariables(manifests: readonly Manifest[]): {
  variables: Record<string, string>;
  findings: Finding[];
} {
  const all = manifests.flatMap(({ conda, files: [file] }) =>
    (conda?.variables ?? []).map((each) => ({ ...each, file })),
  );
  const dropped = all.filter(({ name }) => MACHINE_VARIABLE.test(name));
  return {
    variables: Object.fromEntries(
      all.filter((each) => !dropped.includes(each)).map(({ name, value }) => [name, value]),
    ),
    findings: dropped.map((each) =>
      findingAt(
        each,
        'requirement-changed',
        'note',
        `${each.name} describes the author's machine, so the image does not take it from here.`,
      ),
    ),
  };
}
