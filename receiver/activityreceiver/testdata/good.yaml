endpoint: 127.0.0.1:9030
max_request_body_size: 1048576
