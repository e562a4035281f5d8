import { Command, CommanderError } from 'commander';
import { version } from '../../package.json';
import { InputError, messageOf, UnavailableError } from '../model/errors.js';
import { printableLines } from '../model/text.js';
import { type CommandDefinition, EXIT, type Outcome } from './command.js';
import { COMMANDS } from './commands.js';
import { errorColors } from './output.js';
import { stderr, stdout } from './streams.js';

function asksForJson(argv: readonly string[]): boolean {
  return argv.some(
    (word, i) => word === '--json' || word === '--format=json' || (word === '--format' && argv[i + 1] === 'json'),
  );
}

function printJson(document: object): void {
  stdout.write(`${JSON.stringify(document, null, 2)}\n`);
}

function explain(error: unknown): { status: number; message: string } {
  if (error instanceof InputError) return { status: EXIT.badInput, message: error.message };
  if (error instanceof UnavailableError) return { status: EXIT.notChecked, message: error.message };
  if (error instanceof CommanderError) {
    const message = error.code === 'commander.help' ? 'no command was given' : error.message.replace(/^error: /, '');
    return { status: EXIT.badInput, message };
  }
  const detail = process.env.CUDAFIT_DEBUG && error instanceof Error ? error.stack : messageOf(error);
  return { status: EXIT.notChecked, message: `a fault in cudafit (CUDAFIT_DEBUG=1 shows where): ${detail}` };
}

async function dispatch(argv: readonly string[], definition: CommandDefinition | undefined): Promise<Outcome | null> {
  let outcome: Outcome | null = null;
  const program = new Command('cudafit')
    .description('Make the GPU, driver, CUDA toolkit, torch build and compiled extensions agree.')
    .version(version)
    .exitOverride()
    .configureOutput({ writeOut: stdout.write, writeErr: stderr.write, outputError: () => {} })
    .helpCommand(false)
    .addHelpText('after', '\nExample:\n  cudafit build --gpu "RTX 3090"\n\nEach command has its own --help.');
  for (const [name, { summary }] of COMMANDS) {
    const command = program.command(name).description(summary);
    if (!definition || name !== argv[0]) continue;
    definition.define(command);
    command.addHelpText('after', `\nExamples:\n${definition.examples.map((line) => `  ${line}`).join('\n')}`);
    command.action(async () => {
      outcome = await definition.run(command.args[0], command.opts() as never);
    });
  }
  await program.parseAsync(argv, { from: 'user' });
  return outcome;
}

/** Runs a command line, prints its result, and gives the exit status. */
export async function run(words: readonly string[]): Promise<number> {
  const argv = words[0] === 'help' ? [...words.slice(1), '--help'] : words;
  const json = asksForJson(argv);
  let definition: CommandDefinition | undefined;
  try {
    definition = (await COMMANDS.get(argv[0] ?? '')?.load())?.command;
    const outcome = await dispatch(argv, definition);
    if (!outcome) throw new InputError('the command must come first, as in `cudafit recommend --gpu A100`');
    if (json) printJson(outcome.json);
    else if (outcome.text) stdout.write(outcome.text.endsWith('\n') ? outcome.text : `${outcome.text}\n`);
    return outcome.status;
  } catch (error) {
    if (error instanceof CommanderError && error.exitCode === 0) return EXIT.fine;
    const { status, message } = explain(error);
    stderr.write(`${errorColors.red('error')}: ${printableLines(message)}\n`);
    const place = error instanceof InputError ? error.place : {};
    if (json) printJson({ ...definition?.emptyJson, findings: [], error: { message, ...place } });
    return status;
  }
}
