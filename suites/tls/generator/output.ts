// Finds each member's certificate among whatever a generator wrote. docs/tls-generators.md has the rules.
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { createAuthority, issue } from '../../../fakes/certificate-authority/authority.js';
import { decodeText, readUserFile } from '../../../harness/input/text-file.js';
import { UsageError } from '../../../harness/model/outcomes.js';
import { parseCertificate, type Certificate } from '../../../harness/x509/certificate.js';
import { parseCertificates, parsePrivateKey } from '../../../harness/x509/files.js';
import type { Chain } from '../../../harness/x509/verify.js';
import type { Identity, Member } from '../members/member.js';
import { located } from '../members/values.js';
import { looksLikeConfig, readOpensslConfig } from './openssl-config.js';

const MOST_FILES = 1000;
const STANDARD_OUTPUT = 'standard output';

export type Credentials = Pick<Member, 'identity' | 'diallingIdentity' | 'roots'>;

interface Output {
  bundles: { path: string; chain: Chain }[];
  keys: { path: string; bytes: Buffer }[];
  configs: { path: string; text: string }[];
}

const isSelfSigned = ({ subject, issuer }: Certificate): boolean => subject.raw.equals(issuer.raw);

const isAuthority = (certificate: Certificate): boolean =>
  certificate.basicConstraints?.isCa ?? (isSelfSigned(certificate) && certificate.entries.length === 0);

/** One file may hold the certificates of several members. */
function chainsIn(bundle: Chain): Chain[] {
  const leaves = bundle.filter((certificate) => !isAuthority(certificate));
  return leaves.length > 0 ? leaves.map((leaf) => [leaf, ...bundle.filter(isAuthority)]) : [bundle];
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
    if (isKey) output.keys.push({ path, bytes });
    if (isDer ? !isKey : text.includes('BEGIN CERTIFICATE-----'))
      output.bundles.push(...chainsIn(parseCertificates(bytes, path)).map((chain) => ({ path, chain })));
    if (looksLikeConfig(text)) output.configs.push({ path, text: decodeText(bytes, path) });
  }
  return output;
}

const hasWord = (path: string, word: string): boolean =>
  new RegExp(`(?<![a-z\\d])${word.replace(/\W/g, '\\$&')}(?![a-z\\d])`, 'i').test(path);

/** The files whose path names a member. Without any: of those that name no member, the ones that its common name does, or all. */
function filesOf<File extends { path: string; chain?: Chain }>(
  files: File[],
  spellings: string[],
  all: string[][],
): File[] {
  const names = (text: string | undefined, words: string[]): boolean =>
    words.some((word) => hasWord(text ?? '', word));
  const shared = files.filter(({ path }) => !names(path, all.flat()));
  const choices = [
    files.filter(({ path }) => names(path, spellings)),
    shared.filter(({ chain }) => names(chain?.[0].subject.commonName, spellings)),
  ];
  return choices.find((choice) => choice.length > 0) ?? shared;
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

/** With the key that is named like its file, if that holds no other member's certificate. */
function identityOf({ path, chain }: Output['bundles'][number], { keys, bundles }: Output): Identity {
  const isShared = bundles.filter((bundle) => bundle.path === path).length > 1;
  const found = isShared ? undefined : keys.find((key) => stemOf(key.path) === stemOf(path));
  return { file: path, chain, key: found && parsePrivateKey(found.bytes, found.path) };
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
  const authorities = output.bundles.filter(({ chain }) => isAuthority(chain[0]));
  const issued = output.bundles.filter((bundle) => !authorities.includes(bundle));
  // `openssl req -x509` marks a self-signed member's certificate as a CA.
  const leaves =
    issued.length + output.configs.length > 0
      ? issued
      : authorities.filter(({ chain }) => chain[0].entries.length > 0);
  const authority = createAuthority();

  return members.map((spellings): Credentials => {
    const own = filesOf(leaves, spellings, members);
    const [peer, dialling] = [forPeers(own), own.find(isForDialling)];
    if (peer) {
      const written = filesOf(authorities, spellings, members).flatMap(({ chain }) => chain);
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
