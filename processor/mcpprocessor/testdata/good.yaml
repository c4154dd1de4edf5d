redaction:
  content: false
  keys: [pin]
  patterns: {badge: 'BADGE-\d+'}
  allow_keys: [page_token]
  allow_patterns: ['sk-example-.*']
  drop_content: [mail/*]
  mask_emails: true
  user_hash_key: pepper
baseline: /var/lib/otelcol/baseline
server_aliases: {shop: shop-server}
