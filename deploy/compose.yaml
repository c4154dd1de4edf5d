# toolspan, ClickHouse and Grafana for a team. docs/team.md says what to put in .env.
name: toolspan

x-toolspan: &toolspan
  build: {context: .., dockerfile: deploy/Dockerfile}
  depends_on:
    clickhouse: {condition: service_healthy}
  volumes: [toolspan:/data, provisioning:/provisioning]
  environment:
    TOOLSPAN_CLICKHOUSE: clickhouse://toolspan:${CLICKHOUSE_PASSWORD:?set it in .env}@clickhouse:9000/toolspan
    TOOLSPAN_URL: https://${TOOLSPAN_HOST:?set it in .env}:8031
    TOOLSPAN_ADMINS: ${TOOLSPAN_ADMINS:-[]}
    TOOLSPAN_VIEWERS: ${TOOLSPAN_VIEWERS:-[]}
    TOOLSPAN_VIEWER_DSN: ${TOOLSPAN_VIEWER_DSN:-}
    OIDC_ISSUER: ${OIDC_ISSUER:-}
    OIDC_CLIENT_ID: ${OIDC_CLIENT_ID:-}
    OIDC_CLIENT_SECRET: ${OIDC_CLIENT_SECRET:-}
    OIDC_SCOPES: ${OIDC_SCOPES:-[]}
    OIDC_USER_CLAIM: ${OIDC_USER_CLAIM:-}

services:
  clickhouse:
    image: clickhouse/clickhouse-server:26.7
    restart: unless-stopped
    environment:
      CLICKHOUSE_USER: toolspan
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:?set it in .env}
      CLICKHOUSE_DEFAULT_ACCESS_MANAGEMENT: "1"
    configs:
      - {source: clickhouse_server, target: /etc/clickhouse-server/config.d/toolspan.xml}
      - {source: clickhouse_users, target: /etc/clickhouse-server/users.d/toolspan.xml}
    volumes: [clickhouse:/var/lib/clickhouse]
    ulimits: {nofile: 262144}
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:8123/ping"]
      interval: 5s
      retries: 24

  toolspan:
    <<: *toolspan
    # A collector is known by its host name, and a new one would make the old one look silent.
    hostname: toolspan
    restart: unless-stopped
    command: [serve, --shared, --config=/etc/toolspan/team.yaml, --tls-cert=/run/secrets/tls_cert, --tls-key=/run/secrets/tls_key]
    secrets: [tls_cert, tls_key]
    ports: ["4317:4317", "4318:4318", "8030:8030", "8031:8031"]

  provision:
    <<: *toolspan
    command: [grafana, /provisioning, --path=/etc/grafana/provisioning, "--webhook=${ALERT_WEBHOOK:-}"]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    # The provisioning files hold a password, and only their owner can read them.
    user: "65532:0"
    depends_on:
      provision: {condition: service_completed_successfully}
    environment:
      GF_PLUGINS_PREINSTALL_SYNC: grafana-clickhouse-datasource
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in .env}
      GF_SERVER_PROTOCOL: https
      GF_SERVER_DOMAIN: ${TOOLSPAN_HOST:?set it in .env}
      GF_SERVER_CERT_FILE: /run/secrets/tls_cert
      GF_SERVER_CERT_KEY: /run/secrets/tls_key
    secrets: [tls_cert, tls_key]
    volumes: [grafana:/var/lib/grafana, "provisioning:/etc/grafana/provisioning:ro"]
    ports: ["3000:3000"]

configs:
  clickhouse_server:
    content: |
      <clickhouse>
        <!-- The collector and Grafana run on the same machine. -->
        <max_server_memory_usage_to_ram_ratio>0.5</max_server_memory_usage_to_ram_ratio>
        <merge_tree>
          <!-- The spool lets go of a batch once it is inserted, so the insert must outlast a power cut. -->
          <fsync_after_insert>1</fsync_after_insert>
          <fsync_part_directory>1</fsync_part_directory>
          <min_rows_to_fsync_after_merge>1</min_rows_to_fsync_after_merge>
          <!-- However many parts are broken at a start, they are set aside and the rest is served. toolspan reports them. -->
          <max_suspicious_broken_parts>1000000000</max_suspicious_broken_parts>
          <max_suspicious_broken_parts_bytes>1000000000000000000</max_suspicious_broken_parts_bytes>
        </merge_tree>
      </clickhouse>
  clickhouse_users:
    content: |
      <clickhouse>
        <profiles>
          <default>
            <!-- Stop inserting while there is still room to delete. -->
            <min_free_disk_bytes_to_perform_insert>67108864</min_free_disk_bytes_to_perform_insert>
          </default>
        </profiles>
      </clickhouse>

secrets:
  tls_cert: {file: ./cert.pem}
  tls_key: {file: ./key.pem}

volumes:
  clickhouse:
  toolspan:
  provisioning:
  grafana:
