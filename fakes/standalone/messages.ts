// What a fake's process and its owner tell each other. All of it is JSON.
import type { Exit } from '../../harness/process/launch.js';
import type { FakeEvent } from './fake.js';

export type ToFake =
  { type: 'start'; name: string; settings: Record<string, unknown>; folder: string } | { type: 'stop' };

export type FromFake =
  | { type: 'ready'; ready: object }
  | { type: 'event'; event: FakeEvent }
  | { type: 'made'; path: string }
  | { type: 'ended'; exit: Exit }
  | { type: 'failure'; message: string; isUsage: boolean };
