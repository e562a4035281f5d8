import type { Resolver } from '../../lock/resolver.js';
import { monthsAfter } from '../../lock/solver.js';
import { unique } from '../../model/collections.js';
import { normalizeName } from '../../model/dependencies.js';
import type { PackageRequest } from '../../model/lock.js';
import { type Change, changesOf } from '../../model/repair.js';
import { laterOf, pythonSettled } from '../../steps/dates.js';
import { relock } from '../attempt.js';
import { withSpecifier } from './clash.js';
import { isUsersChoice, type Situation } from './situation.js';
import { missingPackage, missingSystemPackages, packagesProviding } from './tables.js';

interface Source {
  name: string;
  version?: string;
}

/** What every image has by the time that a package is built beside torch. */
const AT_HAND = ['torch', 'numpy', 'setuptools', 'pkg_resources', 'pip', 'wheel'];

/** A setup.py that imports what it does not declare is built where that is installed. */
function besideItsImports({ job, attempt, failure }: Situation, { name }: Source): Change[] {
  const module = /No module named '?(\w+)/.exec(failure.log)?.[1];
  if (!module || module === 'pkg_resources') return [];
  const [known] = AT_HAND.includes(module) ? [] : packagesProviding(module, job.matrix);
  if (!known && !AT_HAND.includes(module)) return [];
  const earlier = changesOf(attempt.repairs, 'unisolate').find((change) => change.name === name)?.tools ?? [];
  return [{ kind: 'unisolate', name, tools: unique([...earlier, ...(known ? [normalizeName(known.name)] : [])]) }];
}

/** The build tools that the log blames, as they were when the package came out. */
async function withToolsOfItsDay(
  resolver: Resolver,
  request: PackageRequest,
  { name, version }: Source,
  log: string,
): Promise<Change[]> {
  const tools =
    /cython/i.test(log) && /\.pyx|CompileError|cython_sources/.test(log)
      ? ['cython']
      : /error in \S+ setup command|pkg_resources|InvalidVersion|InvalidRequirement|use_2to3|distutils|(Import|Attribute)Error.*setuptools/.test(
            log,
          )
        ? ['setuptools', 'wheel']
        : [];
  if (tools.length === 0 || !version) return [];
  const { indexes, python } = request;
  const released = (await resolver.ask({ requirements: [`${name}==${version}`], indexes, noDeps: true })).packages?.[0]
    ?.released;
  if (!released) return [];
  const cutoff = { date: laterOf(monthsAfter(released, 1), pythonSettled(python)), exceptions: {} };
  const { packages = [] } = await resolver.ask({ requirements: tools, indexes, noDeps: true, cutoff });
  return packages.length > 0
    ? [{ kind: 'build-tools', requirements: packages.map((tool) => `${tool.name}<=${tool.version}`) }]
    : [];
}

/** The nearest later release that has a wheel, or else the nearest earlier one, if the other packages allow it. */
async function* nearestWheel(
  resolver: Resolver,
  request: PackageRequest,
  { name, version }: Source,
): AsyncGenerator<Change> {
  for (const oldest of version ? [true, false] : []) {
    const requirements = [`${name}${oldest ? '>' : '<'}${version}`];
    const { packages } = await resolver.ask({
      requirements,
      indexes: request.indexes,
      noDeps: true,
      wheelsFor: [name],
      oldest,
    });
    const specifier = `==${packages?.[0]?.version}`;
    const error = packages && (await resolver.resolve(withSpecifier(request, name, specifier))).error;
    if (packages && !error?.includes(name)) yield { kind: 'bound', name, specifier };
  }
}

export async function* forSourceBuild(situation: Situation, source: Source): AsyncGenerator<Change> {
  const { job, attempt, failure, notes, requirements } = situation;
  const { plan } = attempt.resolution;
  const isOwn = /Failed to build `[^`]*file:\/\/\/app/.test(failure.log);
  yield* missingSystemPackages(failure.log, job.matrix);
  if (isOwn) return yield* missingPackage(situation, /No module named '?([\w.]+)/.exec(failure.log)?.[1]);
  notes.advice = {
    overrides: [`${source.name} none`],
    reason: `To choose another ${source.name}, give --override '${source.name}==VERSION'. To do without it:`,
  };
  yield* besideItsImports(situation, source);
  const locking = attempt.locking ?? (plan && (await relock(job, attempt.repairs, plan)));
  const request = (locking?.log === undefined ? undefined : locking.request) ?? plan?.recipe.packageRequest;
  if (!locking?.resolver || !request) return;
  yield* await withToolsOfItsDay(locking.resolver, request, source, failure.log);
  if (isUsersChoice(situation, source.name)) return;
  yield* nearestWheel(locking.resolver, request, source);
  // If the entry points need it after all, their imports will say so.
  const own = requirements.filter(({ name }) => name === source.name);
  if (own.length > 0 && own.every((each) => each.undeclared)) yield { kind: 'drop', name: source.name };
}
