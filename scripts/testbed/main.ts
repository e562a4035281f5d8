import { messageOf } from '../../src/model/errors.js';
import { buildFolder, makeStandIn } from './testbed.js';
import { serveTorchIndex, torchIndexUrl } from './torch-index/server.js';

const USAGE = `usage: tsx scripts/testbed/main.ts stand-in IMAGE...
       tsx scripts/testbed/main.ts build FOLDER TAG [STAGE]
       tsx scripts/testbed/main.ts index`;

async function main([command, ...words]: string[]): Promise<void> {
  const [folder, tag, target] = words;
  if (command === 'stand-in') await Promise.all(words.map((name) => makeStandIn(name, { verbose: true })));
  else if (command === 'build' && folder && tag) await buildFolder(folder, tag, { target, verbose: true });
  else if (command === 'index') await serveTorchIndex().then(() => console.log(torchIndexUrl()));
  else throw new Error(USAGE);
}

main(process.argv.slice(2)).catch((error: unknown) => {
  console.error(messageOf(error));
  process.exitCode = 1;
});
