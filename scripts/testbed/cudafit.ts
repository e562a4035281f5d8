import type { ChildProcess } from 'node:child_process';
import { messageOf } from '../../src/model/errors.js';
import { endCommands } from './engine.js';
import { runCudafit, UNAVAILABLE } from './run-cudafit.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
/** One Ctrl-C arrives twice within this time: from the terminal, and passed on by npm. */
const ECHO_MS = 300;

let cudafit: ChildProcess | undefined;
let lastSignalAt = 0;

function endBy(signal: NodeJS.Signals): void {
  process.removeAllListeners(signal).kill(process.pid, signal);
}

function passOn(signal: NodeJS.Signals): void {
  if (Date.now() - lastSignalAt < ECHO_MS) return;
  lastSignalAt = Date.now();
  if (cudafit?.kill(signal)) return;
  endCommands(signal);
  endBy(signal);
}

for (const signal of SIGNALS) process.on(signal, passOn);

try {
  const { status, signal } = await runCudafit(process.argv.slice(2), {
    cwd: process.env.INIT_CWD,
    attached: true,
    onStart: (child) => {
      cudafit = child;
    },
  });
  process.exitCode = status ?? 1;
  if (signal) process.stdout.write('', () => endBy(signal));
} catch (error) {
  console.error(`testbed: ${messageOf(error)}`);
  process.exitCode = UNAVAILABLE;
}
