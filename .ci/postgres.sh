# Source this to give the tests a throwaway PostgreSQL server on loopback.
# It exports PLAINTREE_TEST_POSTGRES. Call stop_postgres when done.

postgres_programs() {
    local initdb
    initdb=$(ls -v /usr/lib/postgresql/*/bin/initdb 2>/dev/null | tail -n 1)
    [ -n "$initdb" ] && dirname "$initdb"
}

install_postgres() {
    local sudo=
    [ "$(id -u)" = 0 ] || sudo="sudo -n"
    $sudo apt-get update -qq &&
        $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y postgresql >/dev/null
}

# PostgreSQL refuses to run as root.
run_postgres_program() {
    local program as=
    program="$(postgres_programs)/$1"
    shift
    [ "$(id -u)" != 0 ] || as="runuser -u postgres --"
    (cd "$postgres_folder" && $as "$program" "$@")
}

start_postgres() {
    local port password
    postgres_programs >/dev/null || install_postgres || return
    postgres_folder=$(mktemp -d /tmp/plaintree-postgres.XXXXXX) || return
    password=$(python3 -c 'import secrets; print(secrets.token_hex(16))')
    port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
    echo "$password" >"$postgres_folder/password"
    [ "$(id -u)" != 0 ] || chown -R postgres "$postgres_folder" || return
    run_postgres_program initdb --pgdata=data --username=plaintree --auth=scram-sha-256 \
        --pwfile=password --encoding=UTF8 --locale=C --no-sync >/dev/null || return
    run_postgres_program pg_ctl start --pgdata=data --log=log --wait --silent \
        --options="-h 127.0.0.1 -p $port -c unix_socket_directories= -c fsync=off" || return
    export PLAINTREE_TEST_POSTGRES="postgresql://plaintree:$password@127.0.0.1:$port/postgres"
}

stop_postgres() {
    [ -n "${postgres_folder:-}" ] || return 0
    run_postgres_program pg_ctl stop --pgdata=data --mode=immediate --silent || true
    rm -rf "$postgres_folder"
    unset postgres_folder PLAINTREE_TEST_POSTGRES
}

start_postgres || { stop_postgres; echo "Could not start PostgreSQL." >&2; false; }
