import { expect, it } from 'vitest';
import { nearestCure } from '../../src/build/repairs/version-search.js';
import { satisfies } from '../../src/model/version.js';

const minors = (major: number, count: number) => Array.from({ length: count }, (_, minor) => `${major}.${minor}.1`);
const RELEASES = ['0.3.2', '0.3.4', ...minors(1, 11), '2.0', ...minors(2, 30)].reverse();

/** Searches from `installed` for a package that works in the range `working`, and counts the trials. */
async function search(installed: string, working: string, failure = {}) {
  const tried = [];
  const trials = {
    versionOf: () => installed,
    releasesOf: async () => RELEASES,
    cures: async (_, version) => tried.push(version) && satisfies(version, working),
  };
  const bound = await nearestCure(trials, 'lib', {
    type: 'ImportError',
    message: '',
    packages: [],
    provider: 'lib',
    ...failure,
  });
  return { bound, trials: tried.length };
}

it.each([
  ['2.29.1', '>=1.5,<2', '<2'],
  ['2.29.1', '<2.20', '<2.20.1'],
  ['2.29.1', '<2.29', '<2.29.1'],
  ['2.3.1', '>=2.9', '>=2.9.1'],
  ['1.2.1', '>=2', '>=2.0.1'],
])('from %s, where %s works, finds the nearest bound, %s, in few trials', async (installed, working, bound) => {
  const found = await search(installed, working);
  expect(found.bound).toBe(bound);
  expect(found.trials).toBeLessThanOrEqual(13);
});

it('goes straight to a version that the code asserts', async () => {
  const statement = 'import lib; assert lib.__version__ == "0.3.2"';
  expect(await search('2.29.1', '==0.3.2', { statement })).toEqual({ bound: '==0.3.2', trials: 1 });
});

it('gives up in a bounded number of trials where no release works', async () => {
  const { bound, trials } = await search('2.5.1', '>9');
  expect(bound).toBeUndefined();
  expect(trials).toBeLessThanOrEqual(14);
});
