# PostgreSQL behind sqlward. The database is on a network that only sqlward shares, and sqlward's ports are
# published to this machine alone. docs/operations.md has the commands.
name: sqlward

services:
  database:
    image: postgres:18
    environment:
      POSTGRES_DB: shop
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?set it in .env}
    volumes: [data:/var/lib/postgresql]
    networks: [private]

  sqlward:
    build: ../..
    environment:
      DATABASE_PASSWORD: ${DATABASE_PASSWORD:?set it in .env}
      AGENT_SECRET: ${AGENT_SECRET:?set it in .env}
    volumes:
      - ./config:/etc/sqlward:ro # a folder, since a mounted file keeps its old text when an editor replaces it
      - state:/var/lib/sqlward
    networks: [private, default]
    ports: ["127.0.0.1:6432:6432", "127.0.0.1:6480:6480", "127.0.0.1:6481:6481"]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 20s
    restart: unless-stopped

networks:
  private: {internal: true}

volumes:
  data:
  state:
