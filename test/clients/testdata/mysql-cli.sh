# The mysql or mariadb command-line client, named by $1. Each step is one connection.
. "$(dirname "$0")/common.sh"
cli=$1
version=$("$cli" --version 2>&1) || fail "cannot run $cli"
if [[ $version != *MariaDB* ]]; then
  options=(--get-server-public-key)
  [[ $("$cli" --no-defaults --help) == *--commands* ]] && options+=(--commands) # newer clients need it for `status`
fi

# run STEP EXPECTED_ERRORS SCRIPT [OPTION...]
run() {
  out=$(MYSQL_PWD=$DB_PASSWORD "$cli" --no-defaults "${options[@]}" --protocol=TCP -h "$DB_HOST" -P "$DB_PORT" -u "$DB_USER" \
    --batch --skip-column-names --force --skip-reconnect "${@:4}" shop <<<"$3" 2>&1 | tr '\t' '|')
  errors "$1" "$2"
}

run 'list tables' 0 'use shop
SHOW TABLES;'
want 'list tables' '^orders$'
run describe 0 'DESCRIBE orders;'
want describe '^total\|decimal\(10,2\)\|'
run status 0 'status'
want status '^Current database:\|+shop$'
want status '^Server characterset:'
run transaction 0 'START TRANSACTION; SELECT id, total FROM orders WHERE id = 4; COMMIT;'
want transaction '^4\|5\.00$'
run streaming 0 'SELECT id, total FROM orders ORDER BY id;' --quick
want streaming '^200\|250\.00$'
[ "$(wc -l <<<"$out")" -eq 200 ] || fail "streaming: not 200 rows"
run error 1 'SELECT no_such_column FROM orders;
SELECT id, total FROM orders WHERE id = 4;'
want error '^4\|5\.00$'
run customer 0 'SELECT id, email, salary, birth_date FROM customers WHERE id = 1;'
customer
echo ok
