import { type Change, describeChange, type Repair } from '../model/repair.js';
import { pinsAgainst } from '../steps/repairs.js';
import { type Attempt, attempt, type Job } from './attempt.js';
import { type Failure, STAGES } from './failure.js';
import { type Advice, proposals } from './repairs/proposals.js';

const MAX_TRIES = 15;

export interface Ending {
  /** The attempt that passed, or else the one that came furthest. */
  last: Attempt;
  /** The changes that were tried and did not help. */
  tried: string[];
  /** What is left for the user to do, where a repair found something that only they may decide. */
  advice: Advice;
}

/** A later bound, date or torch replaces an earlier one. */
function subjectOf(change: Change): string {
  if (change.kind === 'bound' || change.kind === 'unisolate') return `${change.kind} ${change.name}`;
  return change.kind === 'date' || change.kind === 'torch' ? change.kind : JSON.stringify(change);
}

/** A bound records the pins that it replaces, so that it does not also replace what the project pins later. */
function withReplacedPins({ request: { project }, matrix }: Job, change: Change): Change {
  const pins = change.kind === 'bound' && project ? pinsAgainst(project, change, matrix) : [];
  return change.kind === 'bound' && pins.length > 0
    ? { ...change, replaces: pins.map(({ specifier }) => specifier) }
    : change;
}

/** A change helped if its failure is gone. One that moves everything must also not have brought an earlier failure. */
function helped(change: Change, before: Failure, { failure }: Attempt, seen: ReadonlySet<string>): boolean {
  if (!failure) return true;
  if (seen.has(failure.problem) || failure.stage === 'plan') return false;
  const isSweeping = change.kind === 'date' || change.kind === 'torch';
  return !isSweeping || STAGES.indexOf(failure.stage) >= STAGES.indexOf(before.stage);
}

/** Builds and proves. After a failure it changes one thing, keeps that if the failure is gone, and goes on. */
export async function buildUntilProved(job: Job, start: readonly Repair[], mayRepair: boolean): Promise<Ending> {
  const ending: Ending = { last: await attempt(job, start), tried: [], advice: {} };
  const [problems, changes] = [new Set<string>(), new Set<string>()];
  for (let before = ending.last; mayRepair && before.failure && before.failure.stage !== 'plan'; before = ending.last) {
    const { failure } = before;
    problems.add(failure.problem);
    ending.advice = {};
    job.say(`Failed: ${failure.problem}`);
    for await (const change of proposals(job, before, failure, ending)) {
      const text = describeChange(change);
      if (changes.has(text)) continue;
      if (changes.size >= MAX_TRIES) break;
      changes.add(text);
      job.say(`Trying a repair: ${text}`);
      const others = before.repairs.filter((repair) => subjectOf(repair.change) !== subjectOf(change));
      const after = await attempt(job, [
        ...others,
        { problem: failure.problem, change: withReplacedPins(job, change) },
      ]);
      if (helped(change, failure, after, problems)) {
        ending.last = after;
        break;
      }
      ending.tried.push(text);
      job.say(`That did not help: ${after.failure?.problem}`);
    }
    if (ending.last === before) break;
  }
  return ending;
}
