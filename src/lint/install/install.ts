import { findPackage } from '../../matrix/packages.js';
import { appliesTo } from '../../model/dependencies.js';
import { joinSpecifiers, overlaps, pinnedVersion } from '../../model/specifier.js';
import { cudaOfTag, majorOf, minorOf } from '../../model/version.js';
import { describeTorch } from '../../rules/rule.js';
import { doubtOf } from '../checks/compilation.js';
import { observedTorch } from '../checks/torch.js';
import type { Call } from '../shell/call.js';
import { report, type Stage } from '../stage.js';
import { lastDayOf, numpyBoundOn } from './cutoff.js';
import { buildFolder } from './folder-build.js';
import type { Item, Order } from './order.js';
import { buildPackage } from './package-build.js';
import { installTorch } from './pip-torch.js';
import { type Index, shelfOf } from './shelves.js';

const ARCHIVE = /\.(whl|zip|gz|bz2)$/;

export function applies(item: Item, { python: { version }, platform }: Stage): boolean {
  return version ? appliesTo(item, version, platform) : (item.only?.some((each) => each.endsWith(platform)) ?? true);
}

/** Pages of prebuilt extensions name the torch and CUDA that they are for. */
function checkWheelPage(url: string, call: Call, stage: Stage): void {
  const torch = observedTorch(stage);
  const [built, cuda] = [/torch-?(\d+\.\d+)/.exec(url)?.[1], cudaOfTag(url)];
  if (!torch?.cuda || !built || !cuda) return;
  if (minorOf(torch.version) === built && majorOf(torch.cuda) === majorOf(cuda)) return;
  const message = `These wheels are built for torch ${built} with CUDA ${cuda}, and ${describeTorch(torch)} is installed.`;
  const fix = 'Use the page for the installed torch.';
  const doubt = stage.python.torch?.doubt ?? doubtOf(call);
  report(stage, call.lineOf(url), [{ code: 'extension-abi-mismatch', severity: 'error', message, fix }], { doubt });
}

/** Only a lower bound is taken to leave an installed release alone, since its version is rarely known. */
function isSatisfied({ name, specifier, url }: Item, { upgrades }: Order, stage: Stage): boolean {
  const installed = stage.python.packages.get(name);
  return (
    installed !== undefined &&
    !upgrades &&
    !url &&
    /^(>=?[\w.]+)?$/.test(specifier) &&
    overlaps(installed.specifier, specifier)
  );
}

/** With every bound that the order puts on its package. */
function bounded(item: Item, { items, constraints }: Order): Item {
  const bounds = [...items, ...constraints].filter(({ name }) => name === item.name);
  return { ...item, specifier: joinSpecifiers(...bounds.map(({ specifier }) => specifier)) };
}

function hasWheel({ name, url, index }: Item, pages: readonly string[], { findsWheels, onlyBinary }: Order): boolean {
  const mustBeWheel = onlyBinary?.some((each) => each === name || each === ':all:');
  return findsWheels || (!url && (mustBeWheel || pages.length > 0 || index !== undefined));
}

function build(item: Item, pages: readonly string[], order: Order, stage: Stage): void {
  const { path } = item;
  if (path && !ARCHIVE.test(path)) buildFolder({ ...item, path }, order.call, stage);
  else if (!path && !hasWheel(item, pages, order)) buildPackage(item, order.call, stage);
}

function record(item: Item, pages: readonly string[], order: Order, stage: Stage): void {
  const { name, specifier, path, url, line } = item;
  const page = url ?? (pages.length === 1 ? pages[0] : undefined);
  const hasOwnPages = findPackage(stage.build.matrix, item)?.wheels?.option === 'find-links';
  if (page && hasOwnPages) checkWheelPage(page, order.call, stage);
  if (name === 'nvidia-cuda-nvcc') stage.packagedToolkit ??= {};
  const isPrebuilt = Boolean(url || path) || hasWheel(item, pages, order);
  stage.python.packages.set(name, { name, specifier, url, line, isFromPip: true, isPrebuilt });
}

/** torchvision brings NumPy, which torch bounds without saying so. */
function withNumpy(order: Order, stage: Stage): Item[] {
  const vision = order.items.find(({ name }) => name === 'torchvision');
  const brings = vision && !order.skipsDependencies && !stage.python.packages.has('numpy');
  const brought = brings
    ? [{ name: 'numpy', specifier: '', extras: [], line: vision.line, origin: vision.origin }]
    : [];
  return [...brought, ...order.items].map((item) =>
    item.name === 'numpy' ? dated(bounded(item, order), order, stage) : item,
  );
}

function dated(numpy: Item, order: Order, { build: { matrix } }: Stage): Item {
  const bound = numpyBoundOn(lastDayOf('numpy', order), matrix);
  const narrows = bound && !pinnedVersion(numpy.specifier) && overlaps(numpy.specifier, bound);
  return narrows ? { ...numpy, specifier: joinSpecifiers(numpy.specifier, bound) } : numpy;
}

/** The order as it applies to the stage's Python and platform, less the packages that it leaves alone. */
function applying(order: Order, stage: Stage): Order {
  const kept = (items: readonly Item[]): Item[] =>
    items.filter((item) => applies(item, stage) && !order.excluded?.includes(item.name));
  return { ...order, items: kept(order.items), constraints: kept(order.constraints) };
}

/** What an order asks for, whether or not it is installed already. */
export function itemsOf(order: Order, stage: Stage): Item[] {
  return withNumpy(applying(order, stage), stage).filter(({ name }) => !order.excluded?.includes(name));
}

/** Follows one run of an installer: what it compiles, and which torch it leaves. */
export function install(given: Order, stage: Stage): void {
  const order = applying(given, stage);
  const isPage = (index: Index): boolean =>
    index.option !== 'trusted-host' && /^(no torch|unknown)$/.test(shelfOf(index, stage.build.matrix).holds);
  const pages = order.indexes.filter(isPage).map(({ url }) => url);
  const items = itemsOf(given, stage).filter((item) => item.path || !isSatisfied(item, order, stage));
  // pip builds every wheel before it installs any, so they meet the torch that was there before.
  const hadTorch = stage.python.torch && !stage.python.torch.isElsewhere;
  if (!hadTorch) installTorch(order, stage);
  for (const item of items) build(item, pages, order, stage);
  if (hadTorch) installTorch(order, stage);
  for (const item of items) record(item, pages, order, stage);
}
