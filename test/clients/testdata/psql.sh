# The psql named by $1: describe commands, variables, FETCH_COUNT. Each step is one connection.
. "$(dirname "$0")/common.sh"
psql=$1

# run STEP EXPECTED_ERRORS SCRIPT
run() {
  out=$(PGPASSWORD=$DB_PASSWORD "$psql" -XAtqw -h "$DB_HOST" -p "$DB_PORT" -U "$DB_USER" -d shop -v id=4 -v who=1 <<<"$3" 2>&1)
  errors "$1" "$2"
}

run '\dt' 0 '\dt'
want '\dt' '^public\|orders\|table\|'
run '\d' 0 '\pset tuples_only off
\d orders'
want '\d' '^total\|numeric\(10,2\)\|'
want '\d' 'orders_pkey.*PRIMARY KEY'
run '\d+' 0 '\pset tuples_only off
\d+ order_totals'
want '\d+' '^spent\|numeric\|'
run version 0 '\echo :VERSION_NUM :SERVER_VERSION_NUM'
read -r client server <<<"$out"
if [ $((client / 10000)) -ge $((server / 10000)) ]; then # an older psql's \l can fail on the server itself
  run '\l' 0 '\l'
  want '\l' '^shop\|'
fi
run '\dn \df' 0 '\dn
\df with_tax'
want '\dn' '^public\|'
want '\df' '^public\|with_tax\|'
run transaction 0 "BEGIN; SELECT id, total FROM orders WHERE id = :'id'; COMMIT;"
want transaction '^4\|5\.00$'
run cursor 0 '\set FETCH_COUNT 60
SELECT id, total FROM orders ORDER BY id;'
want cursor '^200\|250\.00$'
[ "$(wc -l <<<"$out")" -eq 200 ] || fail "cursor: not 200 rows"
run error 1 'SELECT no_such_column FROM orders; SELECT id, total FROM orders WHERE id = :id;'
want error '^4\|5\.00$'
run customer 0 "SELECT id, email, salary, birth_date FROM customers WHERE id = :'who';"
customer
echo ok
