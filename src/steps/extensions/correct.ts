import { findOs, findRelease } from '../../matrix/lookup.js';
import type { Matrix, Row } from '../../matrix/matrix.js';
import { groupBy, unique, uniqueBy } from '../../model/collections.js';
import type { Finding } from '../../model/finding.js';
import type { Target } from '../../model/installation.js';
import type { ApiUse, Obstacle } from '../../model/sources.js';
import type { Step } from '../../model/step.js';
import { listOf } from '../../model/text.js';
import { compareVersions, minorSatisfies, satisfies } from '../../model/version.js';
import { archsAsNamed, numberOf } from './archs.js';

export interface Corrections {
  steps: Step[];
  findings: Finding[];
}

function patchStep(comment: string, scripts: readonly string[], places: readonly { file: string }[]): Step {
  const files = unique(places.map(({ file }) => file));
  return { phase: 'sources', askedBy: 'cudafit', comment, actions: [{ kind: 'patch', files, scripts }] };
}

function correctionOf(obstacles: [Obstacle, ...Obstacle[]], target: Target): { comment: string; scripts: string[] } {
  const archs = archsAsNamed(target.archs, obstacles);
  const highest = archs.at(-1) ?? '';
  switch (obstacles[0].kind) {
    case 'arch-variable':
      return {
        comment: "The project overwrites TORCH_CUDA_ARCH_LIST with its own list: drop that from the image's copy.",
        scripts: [String.raw`s/(os\.)?environ\[.TORCH_CUDA_ARCH_LIST.\] *= *([^= ])/_ = \2/`],
      };
    case 'arch-flags': {
      const written = obstacles.some(({ computed }) => computed)
        ? String.raw`([0-9]+[af]?\b|(\$?\{[^}]*\}|\$\(\w+\)|\$\w+)+)`
        : String.raw`[0-9]+[af]?\b`;
      const presets = obstacles.some(({ archs: named }) => named.length === 0)
        ? [`s/(arch[= ])(native|all(-major)?)/\\1sm_${numberOf(highest)}/`]
        : [];
      return {
        comment: "The project gives nvcc archs of its own: replace them in the image's copy.",
        scripts: [`s/\\b(sm|compute)_${written}/\\1_${numberOf(highest)}/g`, ...presets],
      };
    }
    case 'cmake-archs':
      return {
        comment: "The project gives CMake archs of its own: replace them in the image's copy.",
        scripts: [
          `s/(CUDA_ARCHITECTURES\\s+)("[^"$]*"|[0-9][0-9a; ]*\\b|native|all(-major)?)/\\1"${archs.map(numberOf).join(';')}"/`,
          `s/(CUDA_ARCH_LIST\\s+)("[^"$]*"|[0-9][0-9.; ]*\\b)/\\1"${archs.join(';')}"/`,
        ],
      };
    case 'gpu-gate':
      return {
        comment:
          "The project leaves out its kernels unless it sees a GPU, and a build sees none: tell the image's copy yes.",
        scripts: [String.raw`s/[a-z.]*cuda\.is_available\(\)/True/g`],
      };
    case 'gpu-query':
      return {
        comment: "The project asks which GPU is present, and a build sees none: give the image's copy the answer.",
        scripts: [
          String.raw`s/torch\.cuda\.current_device\(\)/0/g; s/torch\.cuda\.device_count\(\)/1/g`,
          String.raw`s/torch\.cuda\.get_device_name\([^()]*\)/"GPU"/g`,
          String.raw`s/torch\.cuda\.get_device_capability\([^()]*\)/(${highest.replace('a', '').replace('.', ', ')})/g`,
        ],
      };
  }
}

function findingOf({ kind, file, line, archs, computed }: Obstacle, target: Target): Finding[] {
  const planned = listOf(target.archs);
  if (kind === 'gpu-gate' || kind === 'gpu-query') {
    const does = kind === 'gpu-gate' ? 'compiles its kernels only where it sees a GPU' : 'asks which GPU is present';
    const message = `This script ${does}, and a build sees none. The Dockerfile corrects the image's copy.`;
    return [{ code: 'no-gpu-at-build', severity: 'note', message, file, line }];
  }
  const [lowest] = archs;
  if (!lowest && (computed || kind === 'arch-variable')) return [];
  const isBelow = lowest !== undefined && compareVersions(target.archs[0] ?? lowest, lowest) < 0;
  const message = [
    `This script ignores TORCH_CUDA_ARCH_LIST${lowest ? ` and compiles for ${listOf(archs)}` : ''}.`,
    `The Dockerfile corrects the image's copy to ${planned}.`,
    ...(isBelow ? [`The code may use features that GPUs below ${lowest} lack.`] : []),
  ].join(' ');
  return [{ code: 'hardcoded-arch-list', severity: isBelow ? 'warning' : 'note', message, file, line }];
}

/** One commented step for each kind of obstacle. */
export function correctObstacles(obstacles: readonly Obstacle[], target: Target): Corrections {
  const steps = [...groupBy(obstacles, ({ kind }) => kind).values()].map((group): Step => {
    const { comment, scripts } = correctionOf(group, target);
    return patchStep(comment, scripts, group);
  });
  return { steps, findings: obstacles.flatMap((obstacle) => findingOf(obstacle, target)) };
}

/** The planned version of a row's package, where that lacks the API. */
function lackingVersion(
  { package: name, versions }: Row<'sourceApis'>,
  { torch, python, os }: Target,
  matrix: Matrix,
): string | undefined {
  const gcc = name === 'gcc' && findOs(matrix, os)?.gcc;
  if (gcc) return satisfies(gcc, versions) ? undefined : `gcc ${gcc}`;
  if (name === 'torch') return satisfies(torch.version, versions) ? undefined : `torch ${torch.version}`;
  if (name === 'python') return minorSatisfies(python, versions) ? undefined : `Python ${python}`;
  return name === 'cuda' && torch.cuda && !minorSatisfies(torch.cuda, versions) ? `CUDA ${torch.cuda}` : undefined;
}

/** For each optional extension that the plan cannot compile, a use that stops it. */
export function blockersOf(uses: readonly ApiUse[], target: Target, matrix: Matrix): ApiUse[] {
  const blockers = uses.filter(({ api, optionalExtension }) => {
    const row = optionalExtension && matrix.sourceApis.find(({ name }) => name === api);
    return row && !row.repair && lackingVersion(row, target, matrix);
  });
  return uniqueBy(blockers, ({ optionalExtension }) => optionalExtension ?? '');
}

/** Where the plan lacks something that the code uses: ports the image's copy if the matrix knows how, and says so. */
export function portApis(uses: readonly ApiUse[], target: Target, matrix: Matrix): Corrections {
  const corrections: Corrections = { steps: [], findings: [] };
  const standard = String(findRelease(matrix, target.torch.version)?.cxxStandard);
  for (const [api, group] of groupBy(uses, (use) => use.api)) {
    const row = matrix.sourceApis.find(({ name }) => name === api);
    const version = row && lackingVersion(row, target, matrix);
    if (!row || !version) continue;
    const [{ file, line, certain }] = group;
    const isRemoved = row.versions.startsWith('<');
    const code = row.package === 'torch' && isRemoved ? 'removed-torch-api' : 'version-bound-api';
    const clash = `${api} ${row.doubtful ? 'may need' : 'needs'} ${row.package}${row.versions}, and the plan has ${version}`;
    if (row.repair) {
      const script = row.repair.replace('{standard}', standard);
      corrections.steps.push(patchStep(`${clash}: port the image's copy.`, [script], group));
      const message = `${clash}. The Dockerfile ports the usual forms of it in the image's copy.`;
      corrections.findings.push({ code, severity: 'note', message, file, line });
    } else {
      const message = `${clash}, so this code ${certain ? 'will fail' : 'will fail if it is reached'}.`;
      corrections.findings.push({
        code,
        severity: 'warning',
        message,
        fix: 'Port the code, or choose a version in that range.',
        file,
        line,
      });
    }
  }
  return corrections;
}
