import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { beforeEach, expect, it, onTestFinished } from 'vitest';
import { ENGINE, tryDocker } from '../../scripts/testbed/engine.js';
import { runCudafit } from '../../scripts/testbed/run-cudafit.js';
import { torchIndexUrl } from '../../scripts/testbed/torch-index/server.js';
import { cudafit, folderWith, ROOT } from '../support/cli.js';
import { describeWith } from '../support/needs.js';
import { reserveIndexPort } from './ports.js';

const NPM_RUN = ['--prefix', ROOT, 'run', '-s', 'testbed', '--'];

/** A program that misses these bases one after another, as `cudafit build` does when a repair changes the base. */
function programThatNeeds(...images: string[]): string {
  const program = `
    const missing = ${JSON.stringify(images)}.find(
      (name) => require('node:child_process').spawnSync('docker', ['image', 'inspect', name]).status);
    console.log(JSON.stringify({ missing, args: process.argv.slice(2) }));
    if (missing) console.error('error: the engine has no image ' + missing + ', and --no-pull forbids fetching it');
    process.exitCode = missing ? 3 : 0;`;
  return join(folderWith({ 'cli.cjs': program }), 'cli.cjs');
}

describeWith('an engine', ENGINE, 'cudafit on the testbed', () => {
  beforeEach(async () => void (await reserveIndexPort()).close());

  it("gives cudafit's output and status, with paths from the caller's folder", () => {
    const cwd = folderWith({ 'app/Dockerfile': 'FROM nvidia/cuda:10.2-base-ubuntu18.04\n' });
    const args = ['lint', 'app/Dockerfile', '--gpu', 'H100', '--json'];
    const { status, stdout } = cudafit(args, { cwd });
    expect(status).toBe(1);
    expect(spawnSync('npm', [...NPM_RUN, ...args], { cwd, encoding: 'utf8' })).toMatchObject({ status, stdout });
  });

  it('passes a signal on, and ends by it', async () => {
    const preload =
      "if (process.argv[1]?.endsWith('cudafit.js')) { console.error(String(process.pid)); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 60000); }";
    const NODE_OPTIONS = `--require ${join(folderWith({ 'hang.cjs': preload }), 'hang.cjs')}`;
    const testbed = spawn(process.execPath, ['--import', 'tsx', 'scripts/testbed/cudafit.ts', '--version'], {
      cwd: ROOT,
      env: { ...process.env, NODE_OPTIONS },
    });
    const pid = Number.parseInt(String(await once(testbed.stderr, 'data')), 10);
    testbed.kill('SIGTERM');
    expect(await once(testbed, 'close')).toEqual([null, 'SIGTERM']);
    expect(() => process.kill(pid, 0)).toThrow('ESRCH');
  });

  it('makes each base that a build misses, and gives only the last output', async () => {
    const images = ['first', 'second'].map((tag) => `mambaorg/micromamba:${tag}-${process.pid}`);
    onTestFinished(async () => void (await tryDocker(['rmi', '--no-prune', ...images])));
    const { status, stdout } = await runCudafit(['build', '--build-network=none'], {
      cli: programThatNeeds(...images),
    });
    expect(status).toBe(0);
    expect(JSON.parse(stdout)).toEqual({
      args: ['build', '--no-pull', '--torch-index', torchIndexUrl(), '--build-network=none'],
    });
  });

  it("keeps cudafit's answer where a base has no stand-in", async () => {
    const { status, stdout, stderr } = await runCudafit(['build'], { cli: programThatNeeds('cudafit-test/absent') });
    expect([status, JSON.parse(stdout).missing]).toEqual([3, 'cudafit-test/absent']);
    expect(stderr).toContain('there is no stand-in for it');
  });
});
