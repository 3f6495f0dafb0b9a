// The options that several fakes share.
import { PROFILE_NAMES, type ProfileName } from '../../harness/http2/profiles.js';
import { UsageError } from '../../harness/model/outcomes.js';
import { choice, flag, integer, repeatable, text, type OptionSpec } from '../../harness/options/spec.js';

import type { FakeEvent } from './fake.js';

export const behaviourOptions = {
  defect: repeatable(text('NAME', 'give it this defect')),
  variation: repeatable(text('NAME', 'give it this unusual but legal behaviour')),
};

export const endpoint = text(
  'ADDR',
  'listen at unix:///PATH or tcp://HOST:PORT (default: a socket of its own)',
);

export const port = integer('listen on this port of 127.0.0.1 (default: a free one)', 0, 65_535);

export const profile = (usual: ProfileName): OptionSpec<ProfileName> =>
  choice(PROFILE_NAMES, `refuse what this HTTP/2 library refuses (default: ${usual})`);

export const frames = flag('report every connection and HTTP/2 frame too');

export const isWanted = ({ type }: FakeEvent, withFrames = false): boolean =>
  withFrames || !['open', 'close', 'frame'].includes(type);

export function required<Value>(value: Value | undefined, flag: string): Value {
  if (value === undefined || value === '') throw new UsageError(`${flag} is required`);
  return value;
}
