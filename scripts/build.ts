import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { type BuildOptions, build } from 'esbuild';
import { noticesFor } from './build/notices.js';
import { assets, builtinsOnDemand, onlyQuickCommands, tablesOnDemand } from './build/plugins.js';
import { warmUp } from './build/warm-up.js';

const BIN = 'dist/cudafit.js';

const common = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  // dockerode's ssh transport has native add-ons, which cannot be bundled.
  external: ['dockerode'],
  plugins: [assets],
  logLevel: 'warning',
} satisfies BuildOptions;

const forLauncher = {
  ...common,
  entryPoints: ['src/cli/main.ts'],
  format: 'cjs',
  minifyWhitespace: true,
  legalComments: 'none',
  supported: { 'dynamic-import': false },
  banner: { js: "(function (require, readTable) { 'use strict';" },
  footer: { js: '})' },
  plugins: [assets, tablesOnDemand, builtinsOnDemand],
} satisfies BuildOptions;

rmSync('dist', { recursive: true, force: true });

// The command line is CommonJS, which Node starts sooner. The library is ES modules.
await build({ ...common, entryPoints: ['src/cli/launch.ts'], outfile: BIN, format: 'cjs' });
const { metafile } = await build({ ...forLauncher, outfile: 'dist/full.js', metafile: true });
await build({ ...forLauncher, outfile: 'dist/quick.js', plugins: [...forLauncher.plugins, onlyQuickCommands] });
await build({
  ...common,
  entryPoints: ['src/index.ts'],
  outdir: 'dist/lib',
  format: 'esm',
  splitting: true,
  banner: {
    js: "import { createRequire as cudafitRequire } from 'node:module'; const require = cudafitRequire(import.meta.url);",
  },
});
execFileSync(process.execPath, ['node_modules/typescript/bin/tsc', '--project', 'tsconfig.types.json'], {
  stdio: 'inherit',
});

// esbuild leaves regular expressions as they are. In ASCII alone, a bundle loads without being decoded.
for (const bundle of ['dist/full.js', 'dist/quick.js']) {
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  writeFileSync(bundle, readFileSync(bundle, 'utf8').replace(/[\u0080-\uffff]/g, escaped));
}
writeFileSync('dist/package.json', '{ "type": "commonjs" }\n');
writeFileSync('dist/lib/package.json', '{ "type": "module" }\n');
writeFileSync('dist/NOTICES.txt', noticesFor(Object.keys(metafile.inputs)));
chmodSync(BIN, 0o755);
warmUp(BIN);
