import { writeFileSync } from 'node:fs';
import { generatedPages } from './pages.js';

for (const [name, text] of Object.entries(await generatedPages()))
  writeFileSync(new URL(`../../docs/generated/${name}`, import.meta.url), text);
