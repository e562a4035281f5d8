import { folderOf, nameOf } from '../tree.js';

const REQUIREMENTS = /(^|[-_.])(requi?re?ments?|reqs?)([-_.].*)?\.(txt|in)$/i;
const ENVIRONMENT = /(^|[-_.])(environments?|env|conda)([-_.].*)?\.ya?ml$/i;

export function isRequirementsFile(file: string): boolean {
  return REQUIREMENTS.test(nameOf(file)) || (nameOf(folderOf(file)) === 'requirements' && file.endsWith('.txt'));
}

export function isEnvironmentFile(file: string): boolean {
  return ENVIRONMENT.test(nameOf(file));
}

const OTHER_SYSTEM = /^(cpu(only)?|rocm\d*|mac(osx?|book)?|osx|darwin|win(dows)?\d*)$/;

/** Whether a word of a file's path says that it is for another OS or other hardware: install_win.sh, not install_swin.sh. */
export function isForOtherSystem(file: string): boolean {
  return file
    .replace(/([a-z])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .split(/[^a-z0-9]+/)
    .some((word) => OTHER_SYSTEM.test(word));
}
