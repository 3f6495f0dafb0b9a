/** A kubeconfig for a server that asks for no credentials. It is JSON, which is YAML too. */
export function kubeconfigFor(url: string): string {
  const name = 'kubeproof';
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster: { server: url } }],
    users: [{ name, user: {} }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    'current-context': name,
  };
  return `${JSON.stringify(config, undefined, 2)}\n`;
}

/** The server's URL in a kubeconfig that `kubeconfigFor` wrote. */
export function serverIn(kubeconfig: string): string {
  return (JSON.parse(kubeconfig) as { clusters: [{ cluster: { server: string } }] }).clusters[0].cluster
    .server;
}
