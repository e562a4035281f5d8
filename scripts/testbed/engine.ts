import { type ChildProcess, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';

/** The private engine. Stand-ins take the names of real images, so they must never reach a user's own. */
export const ENGINE = process.env.CUDAFIT_TEST_ENGINE;

/** Debian's client has BuildKit built in; newer ones need the buildx plug-in. */
const CLIENT = existsSync('/usr/bin/docker') ? '/usr/bin/docker' : 'docker';

export interface Output {
  status: number | null;
  stdout: string;
  stderr: string;
}

export interface RunOptions {
  input?: string;
  /** Copies the command's output to standard error as it comes. */
  verbose?: boolean;
}

/** This process's variables, with the private engine in place of any other that they name. */
export function engineEnvironment(): NodeJS.ProcessEnv {
  if (!ENGINE) throw new Error('set CUDAFIT_TEST_ENGINE to the address of a private engine (see docs/testing.md)');
  const others = { DOCKER_CONTEXT: undefined, DOCKER_TLS: undefined, DOCKER_TLS_VERIFY: undefined };
  return { ...process.env, ...others, DOCKER_HOST: ENGINE };
}

const running = new Set<ChildProcess>();

/** Signals every command that `execute` is still waiting for. */
export function endCommands(signal: NodeJS.Signals): void {
  for (const child of running) child.kill(signal);
}

/** Runs a command with the private engine as its DOCKER_HOST. */
export function execute(command: string, args: readonly string[], options: RunOptions = {}): Promise<Output> {
  const child = spawn(command, args, { env: { ...engineEnvironment(), DOCKER_BUILDKIT: '1' } });
  running.add(child.on('close', () => running.delete(child)));
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text: string) => {
      output[name] += text;
      if (options.verbose) process.stderr.write(text);
    });
  }
  child.stdin.on('error', () => {}).end(options.input);
  return new Promise((resolve, reject) => {
    child.on('error', reject).on('close', (status) => resolve({ status, ...output }));
  });
}

export function tryDocker(args: readonly string[], options?: RunOptions): Promise<Output> {
  return execute(CLIENT, args, options);
}

/** Standard output; throws, with the end of the log, on failure. */
export function succeeded(what: string, { status, stdout, stderr }: Output): string {
  if (status !== 0) throw new Error(`${what} ended with status ${status}:\n${(stdout + stderr).slice(-8000)}`);
  return stdout;
}

export async function docker(args: readonly string[], options?: RunOptions): Promise<string> {
  return succeeded(`docker ${args.join(' ')}`, await tryDocker(args, options));
}

export async function hasImage(name: string): Promise<boolean> {
  return (await tryDocker(['image', 'inspect', name])).status === 0;
}

/** The private engine has no bridge, so builds reach the package registries through the host's network. */
export function dockerBuild(args: readonly string[], options?: RunOptions): Promise<string> {
  return docker(['build', '--network', 'host', '--progress', 'plain', ...args], options);
}
