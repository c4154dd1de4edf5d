endpoint: https://toolspan.example.com:4318
tls:
  server_name_override: team
token_file: /etc/otelcol/token
token_command: [issuer, print-token]
servers: [shop-*]
content: true
usage: true
user_hash_key: pepper
dry_run: true
spool:
  directory: /var/lib/otelcol/spool
  max_size_mib: 64
