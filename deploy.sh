#!/bin/bash
# Copies this checkout to a Pi and runs scripts/install there.
set -euo pipefail

usage() {
    cat <<'END'
usage: ./deploy.sh [OPTION] USER@HOST
       ./deploy.sh [OPTION] --local

With no option, install or upgrade the service and wait until it is capturing.
  --rollback    go back to the release before, or forward again
  --foreground  stop the service, run `voiced --foreground`, then restore the service
  --logs        follow the service's journal
  --uninstall   remove voiced, but keep its settings and state

Ports, keys and jump hosts come from your own ~/.ssh/config.
END
}

misuse() {
    echo "deploy.sh: $1" >&2
    usage >&2
    exit 2
}

action=install target=
for argument; do
    case $argument in
        --rollback | --foreground | --logs | --uninstall)
            [ "$action" = install ] || misuse "give one of --rollback, --foreground, --logs and --uninstall"
            action=${argument#--}
            ;;
        -h | --help) usage; exit ;;
        --local | [!-]*)
            [ -z "$target" ] || misuse "give one host, or --local"
            target=$argument
            ;;
        *) misuse "unknown option $argument" ;;
    esac
done
[ -n "$target" ] || misuse "give a host, or --local"

cd "$(dirname "$0")"
if [ "$target" = --local ]; then
    exec bash scripts/install "$action"
fi

# shellcheck disable=SC2016  # the Pi's shell expands these
folder=$(
    COPYFILE_DISABLE=1 tar -czf - --exclude __pycache__ \
        README.md constraints.txt models/manifest.toml pyproject.toml scripts systemd voiced |
        ssh -- "$target" 'd=$(mktemp -d) && tar -xzmf - -C "$d" && echo "$d"' | tail -n 1
)
[[ $folder =~ ^/[[:alnum:]/._-]+$ ]] || { echo "deploy.sh: cannot copy to $target" >&2; exit 1; }

# A terminal lets sudo ask for a password, and carries Ctrl-C to the probe.
terminal=-T
[ ! -t 0 ] || terminal=-t
exec ssh "$terminal" -- "$target" "exec bash $folder/scripts/install $action --remove-source"
