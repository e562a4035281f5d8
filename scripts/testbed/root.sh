#!/bin/bash
# Usage: root.sh [PIP_INDEX]
# Imports the two images that every stand-in starts from: a minimal Debian 12 with this machine's package settings,
# and this machine's micromamba.
set -euo pipefail
exec 9> "${TMPDIR:-/tmp}/cudafit-testbed.lock" && flock 9
has() { docker image inspect "$1" > /dev/null 2>&1; }

if ! has cudafit-testbed/micromamba; then
  tar -ch -C "$(dirname "$(command -v micromamba)")" micromamba | docker import - cudafit-testbed/micromamba
fi
has cudafit-testbed/debian && exit

settings=(/usr/local/share/ca-certificates /etc/pip.conf /etc/conda /etc/apt/apt.conf.d/docker-*)
mapfile -t -O ${#settings[@]} settings < <(grep -rl '^Acquire::' /etc/apt/apt.conf.d)
bundle=/etc/ssl/certs/ca-certificates.crt
changes=(-c 'CMD ["bash"]' -c 'ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin')
for name in SSL_CERT_FILE REQUESTS_CA_BUNDLE PIP_CERT; do changes+=(-c "ENV $name=$bundle"); done
# uv reads none of pip's settings, so it is given the same index by a variable of its own.
[[ -n ${1-} ]] && changes+=(-c "ENV PIP_INDEX_URL=$1" -c "ENV UV_INDEX_URL=$1")
for name in PIP_DEFAULT_TIMEOUT UV_DEFAULT_INDEX CONDA_CHANNEL_ALIAS {http,https,no}_proxy; do
  [[ -n ${!name-} ]] && changes+=(-c "ENV $name=${!name}")
done

folder=$(mktemp -d) && trap 'rm -rf "$folder"' EXIT
tar -cf "$folder/settings.tar" --ignore-failed-read --warning=no-failed-read -C / "${settings[@]#/}"
# shellcheck disable=SC2016 # mmdebstrap gives the hook its $1.
mmdebstrap --quiet --variant=minbase --include=ca-certificates --dpkgopt=force-unsafe-io \
  --aptopt='Acquire::Check-Valid-Until "false"' --dpkgopt='path-exclude=/usr/share/man/*' \
  --customize-hook="tar-in $folder/settings.tar /" --customize-hook='chroot "$1" update-ca-certificates' \
  bookworm "$folder/root.tar"
docker import "${changes[@]}" "$folder/root.tar" cudafit-testbed/debian
