import { UsageError } from '../../harness/model/outcomes.js';
import type { Source } from '../../harness/model/result.js';
import { didYouMean } from '../../harness/support/nearest.js';
import { fileAsSource, type OwnScenario } from '../own-scenarios/load.js';
import csi from './built-in/csi.js';
import kubeProxy from './built-in/kube-proxy.js';
import kubelet from './built-in/kubelet.js';
import nft from './built-in/nft.js';
import tls from './built-in/tls.js';
import volumes from './built-in/volumes.js';
import type { Reproduction } from './reproduction.js';

/** A reproduction as it is run, whether it is built in or comes from a module or a replay file. */
export interface Bug extends Pick<Reproduction, 'url' | 'title' | 'cause' | 'controls' | 'defect'> {
  name: string;
  suite: string;
  /** The bug is there if one of these fails. */
  scenarios: readonly string[];
  settings?: object;
  /** Where it is written, unless it is built in. */
  file?: string;
  /** Its own scenario, which is then the only one. */
  own?: OwnScenario;
}

/** `PROJECT-NUMBER`, for the address of an issue, a pull request or a merge request. */
export function nameOf(url: string): string | undefined {
  const [, project, number] = /([^/]+)(?:\/-)?\/(?:issues|pull|merge_requests)\/(\d+)\b/.exec(url) ?? [];
  return project && `${project.toLowerCase()}-${number}`;
}

export const bugs: Bug[] = [csi, kubeProxy, kubelet, nft, tls, volumes]
  .flat()
  .map((reproduction) => ({ name: nameOf(reproduction.url)!, ...reproduction }));

/** Takes the report's address, `kubernetes#108254` and a bare number too. */
export function findBug(written: string): Bug {
  const wanted = nameOf(written) ?? written.toLowerCase().replace('#', '-');
  const bug = bugs.find(
    ({ name, url }) => name === wanted || url === written.replace(/\/$/, '') || name.endsWith(`-${wanted}`),
  );
  if (bug) return bug;
  const hint = didYouMean(
    wanted,
    bugs.map(({ name }) => name),
  );
  throw new UsageError(`there is no built-in reproduction '${written}'.${hint} kubeproof repro lists them`);
}

/** Of its own scenario, and of its result among others'. */
export const idOf = ({ suite, name }: Pick<Bug, 'suite' | 'name'>): string => `repro/${suite}/${name}`;

export const sourceOf = ({ name, url, file = name }: Pick<Bug, 'name' | 'url' | 'file'>): Source =>
  url ? { title: name, url } : fileAsSource(file);
