embedded: embeddedclickhouse/team
cache: /var/lib/otelcol/senders.json
oidc:
  issuer: https://issuer.example
  audience: toolspan
  role: staff
  service_role: gateway
  user_claim: email
