#!/bin/sh
# Makes a small git repository for docs/guides/reproduce-and-bisect.md, in a new folder. It holds a program that prints
# the OpenSSL configuration for the certificates of etcd's members. One of its five commits brings a bug in.
set -eu
mkdir "${1:?Usage: make-history.sh NEW-FOLDER}"
cd "$1"

# With these settings, the commits have the same hashes on every machine.
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
export GIT_AUTHOR_NAME=example GIT_AUTHOR_EMAIL= GIT_AUTHOR_DATE=2025-01-01T00:00:00Z
export GIT_COMMITTER_NAME=example GIT_COMMITTER_EMAIL= GIT_COMMITTER_DATE=2025-01-01T00:00:00Z
git init --quiet --initial-branch main

# commit SUBJECT FIELDS NAMES: the certificate gets these fields of each member, and these fixed names.
commit() {
  cat >generate.mjs <<END
#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { isIP } from 'node:net';

const { members } = JSON.parse(readFileSync(0, 'utf8'));
const names = [...members.flatMap(({ $2 }) => [$2]), $3].filter(Boolean);
console.log('[req]\nreq_extensions = peer\n[peer]\nextendedKeyUsage = serverAuth, clientAuth');
console.log('subjectAltName =', names.map((name) => (isIP(name) ? 'IP:' : 'DNS:') + name).join());
END
  chmod +x generate.mjs
  git add generate.mjs
  git commit --quiet --message "$1"
}

commit 'Print a configuration for all members' 'hostname, ip, accessAddress' ''
git tag v1.0
commit 'Add localhost' 'hostname, ip, accessAddress' "'localhost'"
commit 'Simplify the list of names' 'hostname, ip' "'localhost'"
commit 'Add the IPv4 loopback address' 'hostname, ip' "'localhost', '127.0.0.1'"
commit 'Add the IPv6 loopback address' 'hostname, ip' "'localhost', '127.0.0.1', '::1'"
