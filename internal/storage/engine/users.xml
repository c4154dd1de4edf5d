<clickhouse>
  <profiles>
    <default/>
    <!-- The engine logs in to itself as "default" with no password, and holds the only session allowed. -->
    <engine>
      <max_sessions_for_user>1</max_sessions_for_user>
    </engine>
    <writer>
      <!-- Stop inserting while there is still room to delete. A removal lowers this, which it could not do to a table's own setting. -->
      <min_free_disk_bytes_to_perform_insert>%d</min_free_disk_bytes_to_perform_insert>
    </writer>
    <reader>
      <readonly>1</readonly>
      <!-- This is for all of a login's queries together. At the limit, the one that has taken most is ended. -->
      <max_memory_usage_for_user>%d</max_memory_usage_for_user>
      <min_free_disk_space_for_temporary_data>%d</min_free_disk_space_for_temporary_data>
      <constraints>
        <!-- Grafana's driver sends these with its queries. -->
        <max_execution_time><changeable_in_readonly/></max_execution_time>
        <additional_table_filters><changeable_in_readonly/></additional_table_filters>
        <limit><changeable_in_readonly/></limit>
        <!-- The page sends this. -->
        <max_result_bytes><changeable_in_readonly/></max_result_bytes>
      </constraints>
    </reader>
    <viewer>
      <profile>reader</profile>
      <max_memory_usage_for_user>%d</max_memory_usage_for_user>
    </viewer>
  </profiles>
  <users>
    <default>
      <password/>
      <networks><ip>127.0.0.1</ip></networks>
      <profile>engine</profile>
      <grants><query>GRANT SYSTEM LISTEN, FILE, CREATE TEMPORARY TABLE ON *.*</query></grants>
    </default>
    <writer>
      <password_sha256_hex>%x</password_sha256_hex>
      <networks><ip>127.0.0.1</ip></networks>
      <profile>writer</profile>
    </writer>
    <reader>
      <password_sha256_hex>%x</password_sha256_hex>
      <networks><ip>127.0.0.1</ip></networks>
      <profile>reader</profile>
      <grants><query>GRANT SELECT ON toolspan.*</query></grants>
    </reader>
    <viewer>
      <password_sha256_hex>%x</password_sha256_hex>
      <networks><ip>127.0.0.1</ip></networks>
      <profile>viewer</profile>
      <grants><query>GRANT SELECT ON toolspan_viewer.*</query></grants>
    </viewer>
  </users>
</clickhouse>
