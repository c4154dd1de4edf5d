-- Earlier spans have the version among their attributes. Earlier merged rows have no attributes, and so no version.
{{addColumn "spans" `server_version LowCardinality(String) DEFAULT JSONExtractString(attributes, 'mcp.server.version') CODEC(ZSTD(1))`}};
