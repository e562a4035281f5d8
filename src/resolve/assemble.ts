import { archListOf } from '../gpu/runs-on.js';
import type { Matrix } from '../matrix/matrix.js';
import { unique, uniqueBy } from '../model/collections.js';
import type { Finding } from '../model/finding.js';
import type { Gpu } from '../model/gpu.js';
import type { EnvVar, Installation, Target } from '../model/installation.js';
import type { Plan, Recipe } from '../model/plan.js';
import type { Companion, Needs, Project } from '../model/project.js';
import type { Customization } from '../model/request.js';
import { driverNeeded } from './driver-needed.js';
import { planCustomization } from './install/customization.js';
import { planDependencies } from './install/dependencies.js';
import { planExtensions } from './install/extensions.js';
import { micromambaImage, planPython, usesConda } from './install/python.js';
import { planStages } from './install/stages.js';
import { planToolchain } from './install/toolchain.js';
import { companionVersions, planHolds, planTorch } from './install/torch.js';
import { archsFor, otherGccFor, type Selection } from './selection.js';

export interface Assembly {
  selection: Selection;
  gpus: readonly Gpu[];
  needs: Needs;
  companions: readonly Companion[];
  project?: Project | null;
  customization?: Customization;
  /** In place of the archs that suit the GPUs. */
  archList?: string;
  /** Further things to install, after torch. */
  extra?: Installation;
  /** The g++ major to compile with, in place of one that fits. */
  gcc?: string;
  /** Leaves out the repairs (bounds, a fitting g++, a relaxed driver check), so that a fault can be reproduced. */
  keepFaults?: boolean;
}

function targetOf({ selection, gpus, needs }: Assembly, matrix: Matrix): Target {
  const { build, image, python } = selection;
  return {
    gpus,
    platform: build.platform,
    torch: { version: build.torch, cuda: build.cuda },
    companions: companionVersions(build),
    python,
    conda: usesConda(selection, needs, matrix),
    os: image.os,
    archs: archsFor(gpus, build, matrix),
  };
}

/** The last value of each variable wins, while prepended ones add up. */
function merged(variables: readonly EnvVar[]): EnvVar[] {
  const byName = new Map<string, EnvVar>();
  for (const variable of variables) {
    const earlier = byName.get(variable.name);
    const joins = earlier && variable.prepend;
    const value = joins ? unique([variable.value, earlier.value]).join(':') : variable.value;
    byName.set(variable.name, {
      ...variable,
      value,
      prepend: joins ? earlier.prepend : variable.prepend,
      comment: variable.comment ?? earlier?.comment,
    });
  }
  return [...byName.values()];
}

/** Turns chosen versions into a plan. It checks nothing. */
export function assemblePlan(assembly: Assembly, matrix: Matrix): { plan: Plan; findings: Finding[] } {
  const { selection, needs, project, companions, keepFaults = false } = assembly;
  const { build, image, runtimeImage, python } = selection;
  const target = targetOf(assembly, matrix);
  const archList = assembly.archList ?? archListOf(target.archs);
  const gcc = assembly.gcc ?? (keepFaults ? undefined : otherGccFor(image, build, matrix));
  const custom = planCustomization(assembly.customization ?? {});
  const wanted = [
    assembly.extra ?? {},
    ...(project ? [planDependencies(project, target, matrix), planExtensions(project, target, matrix)] : []),
    custom.installation,
  ];
  const parts = [
    planPython(selection, target.conda, matrix, keepFaults),
    planToolchain(selection, needs, { archList, gcc, installsPackages: Boolean(project ?? assembly.extra) }),
    planTorch(build, companions, matrix, keepFaults),
    planHolds(
      build,
      companions,
      wanted.flatMap((part) => part.holds ?? []),
      matrix,
      keepFaults,
    ),
    ...wanted,
  ];
  const all = <T>(pick: (part: Installation) => T[] | undefined): T[] => parts.flatMap((part) => pick(part) ?? []);
  const stages = planStages(
    selection,
    all((part) => part.buildPackages),
    all((part) => part.runtimePackages),
    matrix,
    keepFaults,
  );
  const runtimeEnv = all((part) => part.runtimeEnv);
  const recipe: Recipe = {
    ...stages,
    micromambaImage: target.conda ? micromambaImage(matrix) : undefined,
    buildEnv: merged([...all((part) => part.buildEnv), ...runtimeEnv]),
    steps: uniqueBy(
      all((part) => part.steps),
      ({ phase, copy, run }) => JSON.stringify([phase, copy, run]),
    ),
    copiesProject: Boolean(project),
    finalEnv: stages.runtime ? merged(runtimeEnv) : [],
    finalSteps: custom.setup,
    modules: unique(all((part) => part.modules)),
    entryPoints: project?.entryPoints ?? [],
    buildsInPlace: parts.some((part) => part.buildsInPlace),
    command: custom.command,
  };
  const plan: Plan = {
    gpus: [...target.gpus],
    platform: target.platform,
    image: image.name,
    runtimeImage: runtimeImage.name,
    python,
    torch: target.torch,
    archList,
    os: image.os,
    driver: driverNeeded(target.gpus, build.cuda, matrix),
    reasons: {},
    recipe,
  };
  return { plan, findings: all((part) => part.findings) };
}
