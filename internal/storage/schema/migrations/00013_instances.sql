-- Earlier records do not say which run of a server they are of.
{{addColumn "logs" `instance String CODEC(ZSTD(1))`}};
