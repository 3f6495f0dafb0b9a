export const endpointDefects = {
  'speaks-plain-http': 'serves HTTP without TLS',
  'refuses-every-client': 'hangs up on any client certificate',
  'offers-h2-speaks-nothing': 'picks h2 in ALPN, and then answers with bytes that are no HTTP',
  'picks-h2-speaks-http1': "picks h2 in ALPN but serves only HTTP/1.1, as etcd's peer port does",
  'reports-unhealthy': 'answers the health probe with 503',
};

export const endpointVariations = {
  'http1-only': 'offers only HTTP/1.1',
  'no-alpn': 'takes no part in ALPN',
  'healthz-only': 'has /healthz, and no /health',
  'tls-1.2': 'speaks nothing newer than TLS 1.2',
};
