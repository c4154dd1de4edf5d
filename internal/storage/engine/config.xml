<!-- Written at each start. Put your own settings in conf.d/ beside this file. -->
<clickhouse>
  <users_config>%s</users_config>
  <backups><allowed_path>%s</allowed_path></backups>
  <timezone>UTC</timezone>
  <max_server_memory_usage>%d</max_server_memory_usage>
  <max_server_memory_usage_to_ram_ratio>0.5</max_server_memory_usage_to_ram_ratio>
  <!-- By default it reads its own size twenty times a second, which is a third of what it costs when idle. -->
  <memory_worker_period_ms>500</memory_worker_period_ms>
  <!-- Each table asks itself whether it has work, at growing pauses, and at once after a write. Most have none for hours. -->
  <background_processing_pool_task_sleep_seconds_when_no_work_multiplier>2</background_processing_pool_task_sleep_seconds_when_no_work_multiplier>
  <background_processing_pool_task_sleep_seconds_when_no_work_max>120</background_processing_pool_task_sleep_seconds_when_no_work_max>
  <mark_cache_size>%d</mark_cache_size>
  <merge_tree>
    <!-- The spool lets go of a batch once it is inserted, so the insert must outlast a power cut. -->
    <fsync_after_insert>1</fsync_after_insert>
    <fsync_part_directory>1</fsync_part_directory>
    <min_rows_to_fsync_after_merge>1</min_rows_to_fsync_after_merge>
    <!-- Statistics on every column take a quarter of each merge, and the views do not need them. -->
    <auto_statistics_types/>
    <!-- However many parts are broken at a start, they are set aside and the rest is served. toolspan reports them. -->
    <max_suspicious_broken_parts>1000000000</max_suspicious_broken_parts>
    <max_suspicious_broken_parts_bytes>1000000000000000000</max_suspicious_broken_parts_bytes>
    <!-- Merged parts are synced, so their sources need not wait the usual eight minutes. -->
    <old_parts_lifetime>3</old_parts_lifetime>
    <!-- A quiet table would look for them only every five minutes, and erase and vacuum wait for that. -->
    <cleanup_delay_period>5</cleanup_delay_period>
    <max_cleanup_delay_period>10</max_cleanup_delay_period>
    <cleanup_delay_period_random_add>1</cleanup_delay_period_random_add>
  </merge_tree>
</clickhouse>
