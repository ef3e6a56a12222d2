# compose.yaml publishes these ports to loopback only. Give tls a cert and key before you publish them further.
tls: off

mcp:
  listen: 0.0.0.0:6480
admin:
  listen: 0.0.0.0:6481
  url: http://localhost:6481

connections:
  shop:
    upstream: postgres://postgres@database/shop
    password: ${DATABASE_PASSWORD}
    listen: 0.0.0.0:6432
    sensitive:
      "*.email": pseudonym
      "*.password_hash": redact

roles:
  agent:
    secret: ${AGENT_SECRET}
    mode: confirm
    tables:
      shop: ["*"]
