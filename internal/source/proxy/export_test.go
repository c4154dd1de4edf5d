package proxy

import (
	"crypto/tls"
	"crypto/x509"
)

// Trust has the proxy accept an upstream's own certificate.
func (p *Proxy) Trust(certificate *x509.Certificate) {
	if p.transport.TLSClientConfig == nil {
		p.transport.TLSClientConfig = new(tls.Config)
	}
	p.transport.TLSClientConfig.RootCAs = x509.NewCertPool()
	p.transport.TLSClientConfig.RootCAs.AddCert(certificate)
}
