import { fstatSync, writeSync } from 'node:fs';

/** Standard output or standard error. */
export interface Stream {
  isTerminal: boolean;
  write(text: string): void;
}

/** A reader that stops early, as `head` does, is no failure. */
function unlessClosed(error: NodeJS.ErrnoException): void {
  if (error.code !== 'EPIPE') throw error;
}

/** Writes to the descriptor itself where it can, since Node's streams take longer to load than a search to run. */
function open(descriptor: number, nodeStream: () => NodeJS.WriteStream): Stream {
  const queue = (): NodeJS.WriteStream => nodeStream().on('error', unlessClosed);
  // Only the stream knows a terminal, and how to write to Windows' console.
  let queued = process.platform === 'win32' || fstatSync(descriptor).isCharacterDevice() ? queue() : undefined;
  return {
    isTerminal: queued?.isTTY === true,
    write(text) {
      let rest = Buffer.from(text);
      try {
        while (!queued && rest.length) rest = rest.subarray(writeSync(descriptor, rest));
      } catch (error) {
        // A full pipe that another program made non-blocking; all that follows must wait behind this.
        if ((error as NodeJS.ErrnoException).code === 'EAGAIN') queued = queue();
        else unlessClosed(error as NodeJS.ErrnoException);
      }
      queued?.write(rest);
    },
  };
}

export const stdout = open(1, () => process.stdout);
export const stderr = open(2, () => process.stderr);
