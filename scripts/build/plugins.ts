import { readFileSync } from 'node:fs';
import { basename } from 'node:path';
import type { Plugin } from 'esbuild';
import { QUICK_COMMANDS } from '../../src/cli/quick.js';
import { ASSET_PATTERN, assetModule } from './assets.js';

export const assets: Plugin = {
  name: 'assets',
  setup(bundler) {
    bundler.onLoad({ filter: ASSET_PATTERN }, ({ path }) => ({
      contents: assetModule(path, readFileSync(path, 'utf8')),
    }));
  },
};

/** A command reads only the tables that it uses, from the package's own matrix folder. */
export const tablesOnDemand: Plugin = {
  name: 'tables-on-demand',
  setup(bundler) {
    bundler.onLoad({ filter: /[\\/]matrix[\\/][\w-]+\.json$/ }, ({ path }) => {
      const read = `readTable(${JSON.stringify(basename(path))})`;
      const contents = `let rows; export default { get rows() { return rows ??= ${read}; } };`;
      return basename(path) === 'about.json' ? undefined : { contents };
    });
  },
};

/** Node is slow to load these, so each loads when a function of it is first called. Any other import fails the build. */
const SLOW_BUILTINS: Record<string, string[]> = {
  'node:child_process': ['spawn', 'spawnSync'],
  'node:crypto': ['createHash', 'randomBytes', 'randomUUID'],
};

export const builtinsOnDemand: Plugin = {
  name: 'builtins-on-demand',
  setup(bundler) {
    const namespace = 'on-demand';
    bundler.onResolve({ filter: /^node:/, namespace: 'file' }, ({ path }) =>
      path in SLOW_BUILTINS ? { path, namespace } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace }, ({ path }) => ({
      contents: SLOW_BUILTINS[path]
        ?.map((name) => `export const ${name} = (...args) => require('${path}').${name}(...args);`)
        .join('\n'),
    }));
  },
};

/** Leaves out the other commands, and the full zod that only an overlay needs. */
export const onlyQuickCommands: Plugin = {
  name: 'only-quick-commands',
  setup(bundler) {
    bundler.onResolve({ filter: /^(\.\/commands\/.*|zod)$/ }, ({ path }) =>
      QUICK_COMMANDS.some((name) => path === `./commands/${name}.js`) ? undefined : { external: true },
    );
  },
};
