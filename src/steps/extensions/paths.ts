import { PYTHON_PREFIX, type Target } from '../../model/installation.js';

export function sitePackagesOf({ python }: Target): string {
  return `${PYTHON_PREFIX}/lib/python${python}/site-packages`;
}
