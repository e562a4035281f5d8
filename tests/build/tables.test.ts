import { expect, it } from 'vitest';
import { failureOfLog } from '../../src/build/failure.js';
import { missingSystemPackages, packagesProviding, unknownAptPackage } from '../../src/build/repairs/tables.js';
import { builtinMatrix as matrix } from '../../src/matrix/builtin.js';

it.each([
  ['ImportError: libGL.so.1: cannot open shared object file: No such file or directory', [], ['libgl1']],
  ['mesh.cpp:1:10: fatal error: Eigen/Dense: No such file or directory', ['libeigen3-dev'], []],
  ["FileNotFoundError: [Errno 2] No such file or directory: 'ffmpeg'", [], ['ffmpeg']],
  ['/bin/sh: 1: sox: not found', [], ['sox']],
  ['Package libavformat was not found in the pkg-config search path.', ['pkg-config', 'libavdevice-dev'], ['ffmpeg']],
  ['OSError: sndfile library not found', [], ['libsndfile1']],
])('finds the apt packages for %s', (log, build, run) => {
  expect(missingSystemPackages(log, matrix)).toEqual([{ kind: 'apt', build, run }]);
});

it('never guesses a name, of a Python package or of an apt package', () => {
  expect(packagesProviding('cv2.dnn', matrix)[0].name).toBe('opencv-python');
  expect(packagesProviding('lab_internal_tools', matrix)).toEqual([]);
  const log =
    "libodd.so.3: cannot open shared object file\nNo such file or directory: 'weights'\nfatal error: odd.h: No such file";
  expect(missingSystemPackages(log, matrix)).toEqual([]);
});

it("leaves out an apt package that a README suggested, and never one of the user's", () => {
  const log = "E: Unable to locate package espeak\nE: Package 'mine' has no installation candidate";
  expect(unknownAptPackage(log, ['espeak'])).toEqual([{ kind: 'drop-apt', name: 'espeak' }]);
});

it('names a failed build by its package and its real error, whichever installer wraps it, and not by a temporary folder', () => {
  const byUv = (folder) =>
    `error: Failed to build \`Old_Lib==1.0\`\n  cause: The build backend returned an error\n  ModuleNotFoundError: No module named 'torch' in /tmp/${folder}/src`;
  expect(failureOfLog('lock', byUv('a1')).problem).toBe(
    "old-lib does not build: ModuleNotFoundError: No module named 'torch' in src",
  );
  expect(failureOfLog('lock', byUv('b2')).problem).toBe(failureOfLog('lock', byUv('a1')).problem);
  const byPip = 'x.c:1:10: fatal error: yaml.h: No such file or directory\n  ERROR: Failed building wheel for pyyaml\n';
  expect(failureOfLog('build', byPip).problem).toBe(
    'pyyaml does not build: fatal error: yaml.h: No such file or directory',
  );
});
