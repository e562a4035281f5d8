import { uniqueBy } from '../../model/collections.js';
import type { ImportFailure } from '../../model/entry-point.js';
import { compareVersions, majorOf, minorOf } from '../../model/version.js';
import type { Trials } from './trials.js';

const STRIDES = [1, 2, 4, 8, 16, 32];
/** With fewer minor versions than this, a package makes its changes in patch releases. */
const FEW_MINORS = 4;

type Trial = Pick<Trials, 'cures' | 'releasesOf' | 'versionOf'>;

/** The releases on one side of the installed one, nearest first: the last of each minor version. */
function sideOf(releases: readonly string[], current: string, direction: -1 | 1): string[] {
  const side = releases.filter((version) => Math.sign(compareVersions(version, current)) === direction);
  const lines = uniqueBy(releases, minorOf).length < FEW_MINORS ? side : uniqueBy(side, minorOf);
  return direction < 0 ? lines : lines.toReversed();
}

/** Ever longer steps, with the next major version early, since that is where most names come and go. */
function probesOf(side: readonly string[], current: string): number[] {
  const major = side.findIndex((version) => majorOf(version) !== majorOf(current));
  const places = [0, major, ...STRIDES.map((stride) => Math.min(stride, side.length) - 1)];
  return [...new Set(places)].filter((place) => place >= 0 && place < side.length);
}

/** Narrows down between a place that cures and the nearest before it that was seen not to. */
async function nearest(cures: (place: number) => Promise<boolean>, failing: number, curing: number): Promise<number> {
  let [low, high] = [failing, curing];
  // The release just past a major version's end is the likeliest to fail, so it is asked first.
  for (let middle = high - 1; high - low > 1; middle = (low + high) >> 1) {
    if (await cures(middle)) high = middle;
    else low = middle;
  }
  return high;
}

function boundBelow(releases: readonly string[], version: string): string {
  const next = releases.findLast((each) => compareVersions(each, version) > 0) ?? version;
  return `<${next.replace(/(\.0)+$/, '')}`;
}

/** A bound on a package under which the failure is gone, as near to the installed release as trials find one. */
export async function nearestCure(
  trials: Trial,
  name: string,
  { message, statement, provider }: ImportFailure,
): Promise<string | undefined> {
  const current = trials.versionOf(name);
  const releases = current ? await trials.releasesOf(name) : [];
  if (!current) return undefined;
  const demanded = /__version__ *== *["']([\d.]+)["']/.exec(`${statement} ${message}`)?.[1];
  if (demanded && releases.includes(demanded) && (await trials.cures(name, demanded))) return `==${demanded}`;

  // A package that lacks a name has usually dropped it. One that uses a dropped name has usually been mended since.
  const directions = name === provider || !provider ? ([-1, 1] as const) : ([1, -1] as const);
  const sides = directions.map((direction) => {
    const versions = sideOf(releases, current, direction);
    return { direction, versions, probes: probesOf(versions, current), failing: [-1] };
  });
  for (let round = 0; sides.some(({ probes }) => round < probes.length); round++) {
    for (const { direction, versions, probes, failing } of sides) {
      const place = probes[round];
      if (place === undefined) continue;
      const cures = (at: number): Promise<boolean> => trials.cures(name, versions[at] ?? current);
      if (!(await cures(place))) {
        failing.push(place);
        continue;
      }
      const found = versions[await nearest(cures, Math.max(...failing.filter((at) => at < place)), place)] ?? current;
      return direction < 0 ? boundBelow(releases, found) : `>=${found}`;
    }
  }
  return undefined;
}
