import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { cudafit } from '../support/cli.js';
import { exampleProject, PROJECTS } from '../support/projects.js';

it.each(readdirSync(PROJECTS))('renders the Dockerfile of %s', async (name) => {
  const { folder, args } = exampleProject(name);
  const { status, stdout } = cudafit(['generate', folder, ...args, '-o', '-']);
  expect(status).toBe(0);
  await expect(stdout).toMatchFileSnapshot(join(PROJECTS, name, 'Dockerfile.snap'));
});
