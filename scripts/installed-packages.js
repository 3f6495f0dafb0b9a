import { readFileSync } from 'node:fs';

const { packages } = JSON.parse(readFileSync(new URL('../package-lock.json', import.meta.url), 'utf8'));

/** The folders of the packages that an install brings, from the root of the checkout. */
export const installedPackages = Object.keys(packages).filter(
  (path) => path && !packages[path].dev && !packages[path].optional,
);
