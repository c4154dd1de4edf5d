-- Rows now say these things for themselves. For earlier rows they follow from who saw them.
{{addColumn "spans" `includes_wait Bool DEFAULT observers = 'claude_code'`}};

{{addColumn "logs" `agent_client LowCardinality(String) DEFAULT if(observer IN ('claude_code', 'cast'), 'claude-code', '')`}};
