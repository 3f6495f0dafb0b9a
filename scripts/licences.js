import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** Where `kubeproof licenses` finds those of the code that kubeproof carries. */
export const LICENCES_FILE = 'dist/BUNDLED-LICENSES.txt';

function licenceOf(folder) {
  const read = (name) => readFileSync(join(folder, name), 'utf8');
  const named = (pattern) => readdirSync(folder).filter((file) => pattern.test(file));
  const { name, version, license } = JSON.parse(read('package.json'));
  const texts = named(/^(licen[cs]e|notice)/i).map(read);
  // Some old packages have it only at the end of their README.
  const inReadme = named(/^readme/i).flatMap((file) => /^#+ licen[cs]e[^]*/im.exec(read(file)) ?? []);
  return [`${name} ${version}, under ${license}`, ...(texts.length > 0 ? texts : inReadme)].join('\n\n');
}

/** The licences of the packages in these folders, as one text. */
export const licencesOf = (folders) => folders.toSorted().map(licenceOf).join('\n\n');
