import { basename } from 'node:path';
import { parseAddress } from '../../../harness/address.js';
import type { Certificate } from '../../../harness/x509/certificate.js';
import type { Identity } from '../members/member.js';
import { located } from '../members/values.js';
import { recordsIn, textOf, valueAt } from '../parsed.js';
import type { NodeFiles } from './node-files.js';

/** A client of the API server. */
export interface ApiClient {
  name: string;
  /** What it verifies the server's certificate for. */
  host?: string;
  /** Absent if they are not known. */
  roots?: Certificate[];
  identity?: Identity;
  user?: string;
  /** The certificate that it names, if that is outside the copy. */
  absent?: string;
}

/** Its current context, as client-go reads it. One that `isInUse` has to have one; any other may be a leftover. */
export function readKubeconfig(file: string, node: NodeFiles, isInUse: boolean): ApiClient | undefined {
  const [config] = node.documents(file);
  const entry = (kind: string, name: unknown): unknown => {
    const all = recordsIn(valueAt(config, `${kind}s`));
    return (name ? all.find((one) => one.name === name) : all[0])?.[kind];
  };
  const current = textOf(valueAt(config, 'current-context'));
  const context = entry('context', current);
  const [cluster, user] = ['cluster', 'user'].map((kind) => entry(kind, valueAt(context, kind)));
  const files = node.component(file);
  const refuse = (message: string): undefined => void files.findings.push({ file, message });
  const [server, userName] = [textOf(valueAt(cluster, 'server')), textOf(valueAt(context, 'user'))];
  if (!current && isInUse) return refuse('it has no current-context');
  if (!current && !context) return undefined;
  if (!context || !server) return refuse('its current context names no cluster with a server');
  if (userName && user === undefined)
    refuse(`its current context has the user '${userName}', which it does not define`);
  let absent: string | undefined;
  const source = (section: unknown, key: string): [string, string?] => {
    const [data, path] = [textOf(valueAt(section, `${key}-data`)), textOf(valueAt(section, key))];
    if (data && path) refuse(`it has both ${key} and ${key}-data. Take one of them out`);
    if (data) return [key, node.reading.reader.hold(`${file} (${key}-data)`, Buffer.from(data, 'base64'))];
    // The kubelet renews its own certificate, and keeps it in a folder of its own.
    if (!path.startsWith('/var/lib/kubelet/')) return [key, path];
    const copied = node.atRoot(path);
    if (!copied) absent = path;
    return [key, node.held(copied)];
  };
  const { host, scheme } = located(file, () => parseAddress(server));
  const isInsecure = /^(?:true|yes|on)$/i.test(textOf(valueAt(cluster, 'insecure-skip-tls-verify')));
  const verifies = scheme !== 'http' && !isInsecure;
  const [cert, key] = [source(user, 'client-certificate'), source(user, 'client-key')];
  const ca = source(cluster, 'certificate-authority');
  if (cert[1] && !key[1] && !absent) refuse('it has a client certificate, but no key');
  if (isInsecure && ca[1]) refuse('insecure-skip-tls-verify does not go with a CA. Take one of them out');
  const identity = files.identity(cert, key);
  return {
    name: basename(file),
    host: verifies ? textOf(valueAt(cluster, 'tls-server-name')) || host : undefined,
    roots: verifies ? files.roots(ca, 'kubernetes') : undefined,
    identity,
    user: userName,
    absent,
  };
}
