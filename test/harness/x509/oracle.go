// Gives crypto/x509's verdict on each case of a JSON array on standard input.
package main

import (
	"crypto/x509"
	"encoding/json"
	"errors"
	"log"
	"os"
)

type testCase struct {
	Chain, Roots [][]byte
	Host, Usage  string
}

// pool leaves out what does not parse, as AppendCertsFromPEM does.
func pool(all [][]byte) *x509.CertPool {
	certificates := x509.NewCertPool()
	for _, der := range all {
		if certificate, err := x509.ParseCertificate(der); err == nil {
			certificates.AddCert(certificate)
		}
	}
	return certificates
}

func verdict(c testCase) string {
	leaf, err := x509.ParseCertificate(c.Chain[0])
	if err != nil || len(leaf.UnhandledCriticalExtensions) > 0 {
		return "format"
	}
	usage := x509.ExtKeyUsageServerAuth
	if c.Usage == "clientAuth" {
		usage = x509.ExtKeyUsageClientAuth
	}
	_, err = leaf.Verify(x509.VerifyOptions{
		DNSName:       c.Host,
		Roots:         pool(c.Roots),
		Intermediates: pool(c.Chain[1:]),
		KeyUsages:     []x509.ExtKeyUsage{usage},
	})
	var invalid x509.CertificateInvalidError
	switch {
	case err == nil:
		return "ok"
	case errors.As(err, &x509.HostnameError{}):
		return "name"
	case !errors.As(err, &invalid):
		return "chain"
	case invalid.Reason == x509.Expired:
		return "validity"
	case invalid.Reason == x509.IncompatibleUsage:
		return "usage"
	case invalid.Reason == x509.CANotAuthorizedForThisName:
		return "constraints"
	}
	return "chain"
}

func main() {
	var cases []testCase
	if err := json.NewDecoder(os.Stdin).Decode(&cases); err != nil {
		log.Fatal(err)
	}
	verdicts := make([]string, len(cases))
	for i, c := range cases {
		verdicts[i] = verdict(c)
	}
	if err := json.NewEncoder(os.Stdout).Encode(verdicts); err != nil {
		log.Fatal(err)
	}
}
