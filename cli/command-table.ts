import { suites } from '../library/suites.js';
import type { CommandEntry } from './command.js';

export const commandTable: CommandEntry[] = [
  {
    name: 'run',
    summary: 'run suites on the built-in mocks, or on the targets of a config file',
    load: async () => (await import('./commands/run.js')).command,
  },
  ...suites.map((suite) => ({
    name: suite.name,
    summary: suite.summary,
    load: async () => (await import('./commands/run.js')).commandFor(suite),
  })),
  {
    name: 'repro',
    summary: 'reproduce a reported bug on a mock, or look for it in your target',
    load: async (typed) => (await import('./commands/repro.js')).commandFor(typed),
    outline: async (typed) => (await import('./commands/repro.js')).outlineFor(typed),
  },
  {
    name: 'fake',
    summary: 'list the fake components, or start one for your own tests',
    load: async (typed) => (await import('./commands/fake.js')).commandFor(typed),
  },
  {
    name: 'report',
    summary: 'merge, convert or compare saved JSON reports',
    load: async () => (await import('./commands/report.js')).command,
  },
  {
    name: 'list',
    summary: 'list the scenarios, or the defects of the mocks',
    load: async () => (await import('./commands/list.js')).command,
  },
  {
    name: 'explain',
    summary: "show a scenario's rule, its source and what a failure costs",
    load: async () => (await import('./commands/explain.js')).command,
  },
  {
    name: 'doctor',
    summary: 'show which tools and permissions this machine lacks, and how to get them',
    load: async () => (await import('./commands/doctor.js')).command,
  },
  {
    name: 'selftest',
    summary: 'check that each scenario passes on a correct mock and fails on a faulty one',
    load: async () => (await import('./commands/selftest.js')).command,
  },
  {
    name: 'completion',
    summary: 'print the script that completes these commands in bash, zsh or fish',
    load: async () => (await import('./commands/completion.js')).commandFor(commandTable),
  },
  {
    name: 'licenses',
    summary: 'print the licences of kubeproof and of the code that it carries',
    load: async () => (await import('./commands/licenses.js')).command,
  },
];
