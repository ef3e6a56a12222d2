# The policy of `make demo`, which fills in the ${…} names.
state_dir: ${STATE_DIR}

mcp:
  listen: ${MCP_ADDR}

admin:
  listen: ${ADMIN_ADDR}

connections:
  shop:
    upstream: ${UPSTREAM_URL}
    listen: ${WIRE_ADDR}
    sensitive:
      customers.email: pseudonym
      customers.phone: redact
      payments.card_number: last4

roles:
  analyst:
    secret: ${ANALYST_SECRET}
    mode: read_only
    tables:
      shop: [customers, products, orders, order_items, payments] # not api_keys
    catalog: true # for psql's \d

  assistant:
    secret: ${ASSISTANT_SECRET}
    mode: confirm # its changes wait for a person
    tables:
      shop: [customers, products, orders, order_items]
