// Finds each member's certificate among whatever a generator wrote. docs/tls.md has the rules.
import type { KeyObject } from 'node:crypto';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { createAuthority, issue } from '../../../fakes/certificate-authority/authority.js';
import { decodeText, readUserFile } from '../../../harness/input/text-file.js';
import { UsageError } from '../../../harness/model/outcomes.js';
import { isKeyOf, parseCertificate, type Certificate } from '../../../harness/x509/certificate.js';
import { leafFirst, parseCertificates, parsePrivateKey } from '../../../harness/x509/files.js';
import type { Chain } from '../../../harness/x509/verify.js';
import type { Identity, Member } from '../cluster/member.js';
import { located } from '../cluster/values.js';
import { looksLikeConfig, readOpensslConfig } from './openssl-config.js';

const MOST_FILES = 1000;
const STANDARD_OUTPUT = 'standard output';

export type Credentials = Pick<Member, 'identity' | 'diallingIdentity' | 'roots'>;

interface Output {
  bundles: { path: string; chain: Chain }[];
  keys: { path: string; key: KeyObject }[];
  configs: { path: string; text: string }[];
}

function readOutput(folder: string, stdout: string): Output {
  const paths = readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .filter((path) => statSync(join(folder, path), { throwIfNoEntry: false })?.isFile())
    .toSorted();
  if (paths.length > MOST_FILES) throw new UsageError(`it wrote more than the limit of ${MOST_FILES} files`);
  const files = [
    ...paths.map((path) => ({ path, bytes: readUserFile(join(folder, path)) })),
    { path: STANDARD_OUTPUT, bytes: Buffer.from(stdout) },
  ];
  const output: Output = { bundles: [], keys: [], configs: [] };
  for (const { path, bytes } of files) {
    const text = bytes.toString('latin1');
    const isDer = !text.includes('-----BEGIN') && /\.(?:der|cer|crt|key)$/.test(path);
    const isKey = isDer ? /key/.test(path) : text.includes('PRIVATE KEY-----');
    if (isKey) output.keys.push({ path, key: parsePrivateKey(bytes, path) });
    if (isDer ? !isKey : text.includes('BEGIN CERTIFICATE-----'))
      output.bundles.push({ path, chain: leafFirst(parseCertificates(bytes, path)) });
    if (looksLikeConfig(text)) output.configs.push({ path, text: decodeText(bytes, path) });
  }
  return output;
}

const hasWord = (path: string, word: string): boolean =>
  new RegExp(`(?<![a-z\\d])${word.replace(/\W/g, '\\$&')}(?![a-z\\d])`, 'i').test(path);

/** A member's own files or, if it has none, those that name no member. */
function filesOf<File extends { path: string }>(files: File[], spellings: string[], all: string[][]): File[] {
  const names = (words: string[]) => (file: File) => words.some((word) => hasWord(file.path, word));
  const own = files.filter(names(spellings));
  return own.length > 0 ? own : files.filter((file) => !names(all.flat())(file));
}

const isForDialling = ({ path }: { path: string }): boolean => /peer[-_.]client/i.test(path);

function forPeers<File extends { path: string }>(files: File[]): File | undefined {
  const rank = ({ path }: File): number =>
    [
      hasWord(path, 'peer'),
      hasWord(path, 'member'),
      !/admin|client|server|health/i.test(path),
      hasWord(path, 'server'),
      true,
    ].indexOf(true);
  return files.filter((file) => !isForDialling(file)).toSorted((a, b) => rank(a) - rank(b))[0];
}

const stemOf = (path: string): string => path.replace(/(?:[-_.]key)?\.\w+$/, '');

function identityOf({ path, chain }: Output['bundles'][number], { keys }: Output): Identity {
  const found =
    keys.find(({ key }) => isKeyOf(chain[0], key)) ?? keys.find((key) => stemOf(key.path) === stemOf(path));
  return { file: path, chain, key: found?.key };
}

/**
 * `members` has the words by which a path may name each member. Throws a `UsageError` for output that is of no use.
 * A configuration is turned into a certificate by a throwaway CA.
 */
export function collectCredentials(
  folder: string,
  stdout: string,
  members: string[][],
  trusted: Certificate[],
): Credentials[] {
  const output = readOutput(folder, stdout);
  const isSelfSigned = ({ subject, issuer }: Certificate): boolean => subject.raw.equals(issuer.raw);
  const isAuthority = ({ chain: [first] }: Output['bundles'][number]): boolean =>
    first.basicConstraints?.isCa ?? (isSelfSigned(first) && first.entries.length === 0);
  const leaves = output.bundles.filter((bundle) => !isAuthority(bundle));
  const authority = createAuthority();

  return members.map((spellings): Credentials => {
    const own = filesOf(leaves, spellings, members);
    const [peer, dialling] = [forPeers(own), own.find(isForDialling)];
    if (peer) {
      const written = filesOf(output.bundles.filter(isAuthority), spellings, members).flatMap(
        ({ chain }) => chain,
      );
      const roots = [trusted, written, peer.chain.filter(isSelfSigned)].find((list) => list.length > 0);
      if (!roots)
        throw new UsageError(`it wrote no CA certificate for ${spellings[0]}, and there is no --ca`);
      return {
        identity: identityOf(peer, output),
        diallingIdentity: dialling && identityOf(dialling, output),
        roots,
      };
    }
    const config = forPeers(filesOf(output.configs, spellings, members));
    if (!config)
      throw new UsageError(`it wrote neither a certificate nor an OpenSSL configuration for ${spellings[0]}`);
    const extensions = located(`OpenSSL would refuse ${config.path}`, () => readOpensslConfig(config.text));
    const { der } = issue({ commonName: 'peer', ...extensions }, authority);
    const file = config.path === STANDARD_OUTPUT ? undefined : config.path;
    return { identity: { file, chain: [parseCertificate(der)] }, roots: [parseCertificate(authority.der)] };
  });
}
