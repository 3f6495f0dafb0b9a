// The verdict of Go's crypto/x509, which etcd and Kubernetes use. Node's and OpenSSL's differ from it.
import type { Certificate } from './certificate.js';
import { findChains } from './chain.js';
import { describeMissingHost, entryFor, namesHost } from './host-name.js';
import { constraintProblems } from './name-constraints.js';

export type RefusalKind = 'format' | 'validity' | 'name' | 'chain' | 'usage' | 'constraints';

export interface Refusal<Kind = RefusalKind> {
  kind: Kind;
  /** What is wrong, and how to mend it. */
  message: string;
  /** The subject alternative name that is missing, such as `DNS:etcd1.example.com`. */
  add?: string;
}

export type Usage = 'serverAuth' | 'clientAuth';

/** A leaf, then the intermediates that go with it. */
export type Chain = [Certificate, ...Certificate[]];

export interface VerifyOptions {
  roots: readonly Certificate[];
  /** It has to allow each of these. */
  usages: readonly Usage[];
  /** It has to be valid for each of these. */
  hosts?: readonly string[];
  now?: Date;
}

const refusals = (kind: RefusalKind, messages: string[]): Refusal[] =>
  messages.map((message) => ({ kind, message }));

function validityProblems({ subject, notBefore, notAfter }: Certificate, now: Date): string[] {
  if (now > notAfter) return [`${subject.text} expired at ${notAfter.toISOString()}. Renew it`];
  if (now >= notBefore) return [];
  return [
    `${subject.text} is not valid before ${notBefore.toISOString()}. Check the clock of the machine that issued it`,
  ];
}

/** A CA's extended key usages limit those of all below it. Go does not look at a leaf's plain key usage. */
function usageProblems({ subject, extendedUsages: held }: Certificate, usage: Usage): string[] {
  if (held.length === 0 || held.includes(usage) || held.includes('anyExtendedKeyUsage')) return [];
  return [`${subject.text} has only the extended key usage ${held.join(', ')}. Add ${usage}`];
}

function pathRefusals(path: Certificate[], usage: Usage, now: Date): Refusal[] {
  return [
    ...refusals(
      'validity',
      path.flatMap((link) => validityProblems(link, now)),
    ),
    ...refusals('constraints', constraintProblems(path)),
    ...refusals(
      'usage',
      path.flatMap((link) => usageProblems(link, usage)),
    ),
  ];
}

/** Every reason to refuse the certificate, where Go stops at the first. None means that Go accepts it. */
export function verifyCertificate([leaf, ...intermediates]: Chain, options: VerifyOptions): Refusal[] {
  const { roots, usages, hosts = [], now = new Date() } = options;
  const { chains, deadEnds } = findChains(leaf, intermediates, roots);
  const onBestPath = usages.flatMap(
    (usage) =>
      (chains.length > 0 ? chains : [[leaf]])
        .map((path) => pathRefusals(path, usage, now))
        .toSorted((a, b) => a.length - b.length)[0]!,
  );
  const all = [
    ...refusals(
      'format',
      leaf.flaws.map((flaw) => `${leaf.subject.text} ${flaw}`),
    ),
    ...hosts
      .filter((host) => !namesHost(leaf, host))
      .map((host): Refusal => ({
        kind: 'name',
        message: describeMissingHost(leaf, host),
        add: entryFor(host),
      })),
    ...refusals('chain', chains.length > 0 ? [] : deadEnds),
    ...onBestPath,
  ];
  return [...new Map(all.map((refusal) => [refusal.message, refusal])).values()];
}
